import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLongArray;

/** The Java twin of harness/: reads key=value options, and times an operation on threads. */
final class Harness {
  interface Operation {
    void run() throws Exception;
  }

  /** Longs between two threads' counters, so that they share no cache line. */
  private static final int STRIDE = 16;

  private final Map<String, String> options = new HashMap<>();
  private volatile boolean running = true;

  Harness(String[] arguments) {
    for (int i = 1; i < arguments.length; i++) {
      String[] pair = arguments[i].split("=", 2);
      options.put(pair[0], pair[1]);
    }
  }

  String text(String key) {
    if (!options.containsKey(key)) throw new IllegalArgumentException("no option " + key);
    return options.get(key);
  }

  int count(String key) {
    return Integer.parseInt(text(key));
  }

  /** Repeats the operation on every thread, and returns the figures as JSON. */
  String measure(Operation operation) throws InterruptedException {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
    int threads = count("threads");
    AtomicLongArray counters = new AtomicLongArray((threads + 2) * STRIDE);
    List<Thread> workers = new ArrayList<>();
    for (int i = 1; i <= threads; i++) {
      int index = i * STRIDE;
      workers.add(new Thread(() -> {
        while (running) repeat(operation, counters, index);
      }));
    }
    workers.forEach(Thread::start);

    sleep("warm_up");
    awaitCompiler();
    long firstCount = sum(counters);
    long start = System.nanoTime();
    Duration firstCpu = cpuTime();
    sleep("duration");
    double done = sum(counters) - firstCount;
    double nanos = System.nanoTime() - start;
    double cpuNanos = cpuTime().minus(firstCpu).toNanos();
    running = false;
    for (Thread worker : workers) worker.join();
    if (done == 0) throw new IllegalStateException("no operation finished");

    return String.format(Locale.ROOT,
        "{\"ops/s\": %f, \"ns/op per thread\": %f, \"CPU us/op\": %f}",
        done / nanos * 1e9, nanos * threads / done, cpuNanos / done / 1e3);
  }

  /** Returns now and then, so that it is compiled as a whole method and not in mid-loop. */
  private void repeat(Operation operation, AtomicLongArray counters, int index) {
    try {
      for (int i = 0; i < 100 && running; i++) {
        operation.run();
        counters.setOpaque(index, counters.getPlain(index) + 1);
      }
    } catch (Exception error) {
      throw new IllegalStateException(error);
    }
  }

  /** Goes on warming up until the JIT compiler is quiet, for a minute at most. */
  private static void awaitCompiler() throws InterruptedException {
    CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
    for (int i = 0; i < 120; i++) {
      long millis = compiler.getTotalCompilationTime();
      Thread.sleep(500);
      if (compiler.getTotalCompilationTime() - millis < 10) return;
    }
    System.err.println("warning: measuring while the JIT compiler is still busy");
  }

  private void sleep(String key) throws InterruptedException {
    Thread.sleep(Math.round(Double.parseDouble(text(key)) * 1000));
  }

  private static long sum(AtomicLongArray counters) {
    long total = 0;
    for (int i = 0; i < counters.length(); i += STRIDE) total += counters.get(i);
    return total;
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow();
  }
}
