import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.concurrent.ThreadLocalRandom;

/** HikariCP and pgjdbc, at their defaults but for the pool's size. */
public final class Hikari {
  public static void main(String[] arguments) throws Exception {
    Harness harness = new Harness(arguments);
    HikariDataSource pool = open(harness.count("connections"));
    harness.measure(switch (arguments[0]) {
      case "acquire" -> () -> pool.getConnection().close();
      case "hold_across_yield" -> () -> {
        try (Connection connection = pool.getConnection()) {
          Thread.yield();
        }
      };
      case "select" -> select(pool, harness.text("sql").replace("$1", "?"), harness.count("keys"));
      default -> throw new IllegalArgumentException("no case " + arguments[0]);
    });
  }

  private static HikariDataSource open(int connections) {
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl("jdbc:postgresql://%s:%s/%s".formatted(
        System.getenv("PGHOST"), System.getenv("PGPORT"), System.getenv("PGDATABASE")));
    config.setUsername(System.getenv("PGUSER"));
    config.setPassword(System.getenv("PGPASSWORD"));
    config.setMaximumPoolSize(connections);
    return new HikariDataSource(config);
  }

  private static Harness.Operation select(HikariDataSource pool, String sql, int keys) {
    return () -> {
      int key = ThreadLocalRandom.current().nextInt(keys) + 1;
      try (Connection connection = pool.getConnection();
           PreparedStatement statement = connection.prepareStatement(sql)) {
        statement.setInt(1, key);
        try (ResultSet rows = statement.executeQuery()) {
          if (!rows.next() || rows.getString(1).isEmpty() || rows.getDouble(2) != key) {
            throw new IllegalStateException("wrong row");
          }
        }
      }
    };
  }
}
