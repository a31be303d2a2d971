CREATE TABLE customer (
  id int PRIMARY KEY,
  name text NOT NULL,
  credit int NOT NULL CONSTRAINT enough_credit CHECK (credit >= 0));
CREATE TABLE orders (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  customer int NOT NULL REFERENCES customer,
  amount int NOT NULL);
INSERT INTO customer SELECT n, 'customer ' || n, 100000 FROM generate_series(1, 10000) n;
ANALYZE customer;
