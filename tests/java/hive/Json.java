import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.thrift.TBase;
import org.apache.thrift.TFieldIdEnum;
import org.apache.thrift.meta_data.FieldMetaData;

/**
 * Hands Hive's objects to a test. A struct has every field that this release knows, with null for an unset one, and its
 * name under "struct". Bytes are in hex.
 */
final class Json {
  private Json() {}

  static void write(String file, Object value) throws IOException {
    new ObjectMapper().writeValue(new File(file), plain(value));
  }

  private static Object plain(Object value) {
    if (value == null || value instanceof Number || value instanceof Boolean) {
      return value;
    }
    if (value instanceof TBase<?, ?> struct) {
      return fields(struct);
    }
    if (value instanceof Map<?, ?> map) {
      Map<String, Object> entries = new LinkedHashMap<>();
      map.forEach((key, item) -> entries.put(key.toString(), plain(item)));
      return entries;
    }
    if (value instanceof Iterable<?> iterable) {
      List<Object> items = new ArrayList<>();
      iterable.forEach(item -> items.add(plain(item)));
      return items;
    }
    return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value.toString();
  }

  // The bounds of these generics differ between Thrift's releases.
  @SuppressWarnings({"rawtypes", "unchecked"})
  private static Map<String, Object> fields(TBase struct) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("struct", struct.getClass().getSimpleName());
    for (Object each : FieldMetaData.getStructMetaDataMap((Class) struct.getClass()).keySet()) {
      TFieldIdEnum field = (TFieldIdEnum) each;
      fields.put(field.getFieldName(), struct.isSet(field) ? plain(struct.getFieldValue(field)) : null);
    }
    return fields;
  }
}
