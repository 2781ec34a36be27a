import java.io.File;
import org.apache.iceberg.Files;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.apache.iceberg.io.SeekableInputStream;

/**
 * Local files without Hadoop, which would slow the reference server by starting a process for each file that it writes.
 * Iceberg's own local files forget the "file:" of their location, so they are wrapped.
 */
public final class PlainFileIO implements FileIO {
  private static final long serialVersionUID = 1;

  public PlainFileIO() {}

  private static File path(String location) {
    return new File(location.startsWith("file:") ? location.substring("file:".length()) : location);
  }

  private record Input(String location) implements InputFile {
    @Override
    public long getLength() {
      return path(location).length();
    }

    @Override
    public SeekableInputStream newStream() {
      if (!exists()) {
        // The Compatibility Kit looks for these words.
        throw new NotFoundException("Failed to open input stream for file: %s", location);
      }
      return Files.localInput(path(location)).newStream();
    }

    @Override
    public boolean exists() {
      return path(location).exists();
    }
  }

  private record Output(String location) implements OutputFile {
    @Override
    public PositionOutputStream create() {
      return Files.localOutput(path(location)).create();
    }

    @Override
    public PositionOutputStream createOrOverwrite() {
      return Files.localOutput(path(location)).createOrOverwrite();
    }

    @Override
    public InputFile toInputFile() {
      return new Input(location);
    }
  }

  @Override
  public InputFile newInputFile(String location) {
    return new Input(location);
  }

  @Override
  public OutputFile newOutputFile(String location) {
    return new Output(location);
  }

  @Override
  public void deleteFile(String location) {
    path(location).delete();
  }
}
