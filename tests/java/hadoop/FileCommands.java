import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Hadoop's own view of any file system.
 *
 * <p>Arguments: KEY=VALUE... A command is a line of words with tabs between them. So is its answer,
 * whose first word is "ok" or "error".
 */
class FileCommands {
  final Configuration configuration = new Configuration();

  FileCommands(String[] settings) {
    for (String setting : settings) {
      String[] pair = setting.split("=", 2);
      if (pair[0].startsWith("java.")) {
        System.setProperty(pair[0], pair[1]);
      } else {
        configuration.set(pair[0], pair[1]);
      }
    }
    UserGroupInformation.setConfiguration(configuration);
  }

  public static void main(String[] arguments) throws IOException {
    new FileCommands(arguments).serve();
  }

  final void serve() throws IOException {
    PrintStream answers = new PrintStream(System.out, true, UTF_8);
    System.setOut(System.err);
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = commands.readLine(); line != null; line = commands.readLine()) {
      String[] words = line.split("\t", -1);
      List<String> answer = new ArrayList<>(List.of("ok"));
      try {
        answer.addAll(run(words[0], Arrays.copyOfRange(words, 1, words.length)));
      } catch (Exception failure) {
        failure.printStackTrace();
        answer = List.of("error", failure.toString().replaceAll("\\s", " "));
      }
      answers.println(String.join("\t", answer));
    }
    Runtime.getRuntime().halt(0);
  }

  List<String> run(String command, String[] arguments) throws Exception {
    Path path = new Path(arguments[0]);
    FileSystem files = FileSystem.get(URI.create(path.toUri().toASCIIString()), configuration);
    switch (command) {
      case "mkdirs" -> files.mkdirs(path);
      case "chmod" -> files.setPermission(path, new FsPermission(arguments[1]));
      case "put" -> {
        try (OutputStream file = files.create(path)) {
          file.write(Base64.getDecoder().decode(arguments[1]));
        }
      }
      case "read" -> {
        try (InputStream file = files.open(path)) {
          return List.of(Base64.getEncoder().encodeToString(file.readAllBytes()));
        }
      }
      case "status" -> {
        if (files.exists(path)) {
          FileStatus status = files.getFileStatus(path);
          String kind = status.isDirectory() ? "directory" : "file";
          return List.of(kind, status.getOwner(), status.getPermission().toString());
        }
      }
      case "tree" -> {
        return tree(files, path, "");
      }
      default -> throw new IllegalArgumentException(command);
    }
    return List.of();
  }

  /** Everything below a directory. The name of a directory ends in a slash. */
  private static List<String> tree(FileSystem files, Path directory, String prefix)
      throws IOException {
    List<String> names = new ArrayList<>();
    for (FileStatus child : files.listStatus(directory)) {
      String name = prefix + child.getPath().getName() + (child.isDirectory() ? "/" : "");
      names.add(name);
      if (child.isDirectory()) {
        names.addAll(tree(files, child.getPath(), name));
      }
    }
    return names;
  }
}
