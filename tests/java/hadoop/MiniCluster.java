import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/** An HDFS cluster in one JVM, which also answers the commands of {@link FileCommands}. */
final class MiniCluster extends FileCommands {
  /** The policy that needs the fewest DataNodes, which is three. */
  private static final String XOR = "XOR-2-1-1024k";

  private MiniDFSCluster cluster;

  private MiniCluster(String[] settings) {
    super(settings);
  }

  public static void main(String[] arguments) throws IOException {
    new MiniCluster(arguments).serve();
  }

  @Override
  List<String> run(String command, String[] arguments) throws Exception {
    switch (command) {
      case "start" -> start(arguments);
      case "active" -> cluster.transitionToActive(Integer.parseInt(arguments[0]));
      case "standby" -> cluster.transitionToStandby(Integer.parseInt(arguments[0]));
      case "observer" -> cluster.transitionToObserver(Integer.parseInt(arguments[0]));
      case "shut-down" -> cluster.shutdownNameNode(Integer.parseInt(arguments[0]));
      case "erasure-code" -> {
        cluster.startDataNodes(configuration, 2, true, null, null);
        cluster.getFileSystem().enableErasureCodingPolicy(XOR);
        cluster.getFileSystem().setErasureCodingPolicy(new Path(arguments[0]), XOR);
      }
      default -> {
        return super.run(command, arguments);
      }
    }
    return List.of();
  }

  /** Takes the name service, then a port for each NameNode. Several NameNodes all start as standbys. */
  private void start(String[] arguments) throws IOException {
    List<Integer> ports = new ArrayList<>();
    for (int i = 1; i < arguments.length; i++) {
      ports.add(Integer.valueOf(arguments[i]));
    }
    MiniDFSCluster.Builder builder = new MiniDFSCluster.Builder(configuration).numDataNodes(1);
    if (ports.size() == 1) {
      builder.nameNodePort(ports.get(0));
    } else {
      MiniDFSNNTopology.NSConf service = new MiniDFSNNTopology.NSConf(arguments[0]);
      for (int i = 0; i < ports.size(); i++) {
        service.addNN(new MiniDFSNNTopology.NNConf("nn" + i).setIpcPort(ports.get(i)));
      }
      builder.nnTopology(new MiniDFSNNTopology().addNameservice(service));
    }
    cluster = builder.build();
  }
}
