import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.concurrent.ThreadLocalRandom;

/**
 * HikariCP and pgjdbc, at their defaults but for the pool's size. Each line of input is one run's
 * arguments, separated by tabs: a run has a pool of its own, but keeps what the JIT has compiled.
 */
public final class Hikari {
  private interface Request {
    void run(Connection connection, int key) throws SQLException;
  }

  public static void main(String[] unused) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      String[] arguments = line.split("\t");
      Harness harness = new Harness(arguments);
      String figures;
      try (HikariDataSource pool = open(harness)) {
        figures = harness.measure(operation(arguments[0], harness, pool));
      }
      System.out.println(figures);
    }
  }

  private static HikariDataSource open(Harness harness) {
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl(harness.text("url"));
    config.setUsername(System.getenv("PGUSER"));
    config.setPassword(System.getenv("PGPASSWORD"));
    config.setMaximumPoolSize(harness.count("connections"));
    return new HikariDataSource(config);
  }

  private static Harness.Operation operation(String name, Harness harness, HikariDataSource pool) {
    return switch (name) {
      case "acquire" -> () -> pool.getConnection().close();
      case "hold_across_yield" -> () -> {
        try (Connection connection = pool.getConnection()) {
          Thread.yield();
        }
      };
      case "select" -> withRandomKey(harness, pool, select(harness));
      case "update" -> withRandomKey(harness, pool, update(harness.text("sql")));
      case "transaction" -> withRandomKey(harness, pool,
          transaction(select(harness), update(harness.text("update_sql"))));
      default -> throw new IllegalArgumentException("no case " + name);
    };
  }

  private static Harness.Operation withRandomKey(
      Harness harness, HikariDataSource pool, Request request) {
    int keys = harness.count("keys");
    return () -> {
      int key = ThreadLocalRandom.current().nextInt(keys) + 1;
      try (Connection connection = pool.getConnection()) {
        request.run(connection, key);
      }
    };
  }

  private static Request select(Harness harness) {
    String[] texts = new String[harness.count("statements")];
    for (int i = 0; i < texts.length; i++) {
      texts[i] = forJdbc(harness.text("sql")) + " /* " + i + " */";
    }
    int columns = harness.count("columns");
    return (connection, key) -> {
      try (PreparedStatement statement = connection.prepareStatement(texts[key % texts.length])) {
        statement.setInt(1, key);
        try (ResultSet rows = statement.executeQuery()) {
          check(rows.next() && !rows.getString(1).isEmpty() && rows.getDouble(2) == key);
          for (int column = 3; column <= columns; column++) {
            check(!rows.getString(column).isEmpty());
          }
        }
      }
    };
  }

  private static Request update(String sql) {
    String text = forJdbc(sql);
    return (connection, key) -> {
      try (PreparedStatement statement = connection.prepareStatement(text)) {
        statement.setInt(1, key);
        check(statement.executeUpdate() == 1);
      }
    };
  }

  /** pgjdbc sends BEGIN with the first statement, so this takes three round trips. */
  private static Request transaction(Request first, Request second) {
    return (connection, key) -> {
      connection.setAutoCommit(false);
      first.run(connection, key);
      second.run(connection, key);
      connection.commit();
    };
  }

  private static String forJdbc(String sql) {
    return sql.replace("$1", "?");
  }

  private static void check(boolean holds) {
    if (!holds) throw new IllegalStateException("wrong result");
  }
}
