import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/**
 * Runs classes of Hive's client tests in one JVM, each against its own server.
 *
 * <p>A line of input is a class, a Thrift URI and a scratch folder, between tabs. It is answered by a line of JSON that
 * maps each case to "passed", "skipped" or a stack trace.
 */
public final class HiveSuite extends RunListener {
  private final Map<String, String> outcomes = new TreeMap<>();

  private HiveSuite() {}

  public static void main(String[] arguments) throws Exception {
    PrintStream answers = System.out;
    System.setOut(System.err);
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      String[] request = line.split("\t");
      System.setProperty("skep.thrift", request[1]);
      // The tests empty the warehouses and the trash, which are all under this folder.
      System.setProperty("user.home", request[2]);
      // Hive gives each class a JVM, so they leave the client's static state changed.
      HiveMetaStoreClient.setProcessorCapabilities(null);
      HiveMetaStoreClient.setProcessorIdentifier(null);
      HiveMetaStoreClient.getConnCount().set(0);
      var listener = new HiveSuite();
      var junit = new JUnitCore();
      junit.addListener(listener);
      junit.run(Class.forName("org.apache.hadoop.hive.metastore.client." + request[0]));
      answers.println(new ObjectMapper().writeValueAsString(listener.outcomes));
    }
  }

  private static String name(Description test) {
    return test.isTest() ? test.getMethodName().replace("[Remote]", "") : "(the whole class)";
  }

  @Override
  public void testFailure(Failure failure) {
    outcomes.putIfAbsent(name(failure.getDescription()), failure.getTrace());
  }

  @Override
  public void testAssumptionFailure(Failure failure) {
    testIgnored(failure.getDescription());
  }

  @Override
  public void testIgnored(Description test) {
    outcomes.put(name(test), "skipped");
  }

  @Override
  public void testFinished(Description test) {
    outcomes.putIfAbsent(name(test), "passed");
  }
}
