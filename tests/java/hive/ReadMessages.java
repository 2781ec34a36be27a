import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.hive.metastore.messaging.EventMessage;
import org.apache.hadoop.hive.metastore.messaging.MessageDeserializer;
import org.apache.hadoop.hive.metastore.messaging.json.JSONMessageDeserializer;

/**
 * Usage: ReadMessages INPUT OUTPUT. The input lists messages, each with a deserializer's class and a kind such as
 * "CreateTable". The output has the value of every getter of each message.
 */
public final class ReadMessages {
  private static final String MESSAGING = "org.apache.hadoop.hive.metastore.messaging.";

  private ReadMessages() {}

  public static void main(String[] arguments) throws Exception {
    List<Object> read = new ArrayList<>();
    for (JsonNode each : new ObjectMapper().readTree(new File(arguments[0]))) {
      String text = each.get("text").asText();
      read.add(getters(message(each.get("deserializer").asText(), each.get("kind").asText(), text)));
    }
    Json.write(arguments[1], read);
  }

  private static EventMessage message(String deserializer, String kind, String text) throws Exception {
    var constructor = Class.forName(MESSAGING + deserializer).getDeclaredConstructor();
    constructor.setAccessible(true);
    var reader = (MessageDeserializer) constructor.newInstance();
    if (kind.equals("Reload")) {
      return reload(reader, text);
    }
    return (EventMessage) reader.getClass().getMethod("get" + kind + "Message", String.class).invoke(reader, text);
  }

  /** No deserializer has a method for this kind, so its class is bound with their mapper. */
  private static EventMessage reload(MessageDeserializer reader, String text) throws Exception {
    var mapper = JSONMessageDeserializer.class.getDeclaredField("mapper");
    mapper.setAccessible(true);
    Class<?> message = Class.forName(MESSAGING + "json.JSONReloadMessage");
    return (EventMessage) ((ObjectMapper) mapper.get(null)).readValue(reader.deSerializeGenericString(text), message);
  }

  private static Map<String, Object> getters(EventMessage message) throws Exception {
    Map<String, Object> values = new TreeMap<>();
    for (Method method : message.getClass().getDeclaredMethods()) {
      // The getters named `...Json` give the text that the others decode.
      if (method.getName().matches("(get|is)\\w+(?<!Json)") && method.getParameterCount() == 0) {
        values.put(method.getName(), method.invoke(message));
      }
    }
    return values;
  }
}
