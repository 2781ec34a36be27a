import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarFile;
import java.util.stream.Collectors;
import org.apache.thrift.TBase;
import org.apache.thrift.TEnum;
import org.apache.thrift.TFieldIdEnum;
import org.apache.thrift.TFieldRequirementType;
import org.apache.thrift.TUnion;
import org.apache.thrift.meta_data.FieldMetaData;

/**
 * Prints the wire facts of the metastore and fb303 classes on the class path, as tab-separated lines.
 *
 * <pre>
 * enum|struct|union|exception|arguments|result  NAME
 * value  NAME  NUMBER
 * field  ID  NAME  TYPE  required|optional  DEFAULT
 * </pre>
 *
 * A value or a field belongs to the declaration above it. A oneway method has arguments and no result.
 */
public final class IdlFacts {
  private static final String GENERATED =
      "(org/apache/hadoop/hive/metastore/api|com/facebook/fb303)/\\w+(\\$\\w+_(args|result))?\\.class";

  private IdlFacts() {}

  public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
    for (String name : generatedClasses()) {
      Class<?> type = Class.forName(name);
      if (TEnum.class.isAssignableFrom(type)) {
        printEnum(type);
      } else if (TBase.class.isAssignableFrom(type)) {
        printStruct(type);
      }
    }
  }

  private static Set<String> generatedClasses() throws IOException {
    Set<String> names = new TreeSet<>();
    for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
      if (path.endsWith(".jar")) {
        try (JarFile jar = new JarFile(path)) {
          jar.stream()
              .filter(entry -> entry.getName().matches(GENERATED))
              .forEach(entry -> names.add(entry.getName().replace(".class", "").replace('/', '.')));
        }
      }
    }
    return names;
  }

  private static void printEnum(Class<?> type) {
    print("enum", type.getSimpleName());
    for (Object constant : type.getEnumConstants()) {
      print("value", constant, ((TEnum) constant).getValue());
    }
  }

  private static void printStruct(Class<?> type) throws ReflectiveOperationException {
    String name = type.getSimpleName();
    boolean union = TUnion.class.isAssignableFrom(type);
    if (type.isMemberClass()) {
      print(name.endsWith("_args") ? "arguments" : "result", name.substring(0, name.lastIndexOf('_')));
    } else {
      print(union ? "union" : Exception.class.isAssignableFrom(type) ? "exception" : "struct", name);
    }
    Object fresh = type.getConstructor().newInstance();
    for (Map.Entry<?, ?> entry : ((Map<?, ?>) type.getField("metaDataMap").get(null)).entrySet()) {
      FieldMetaData facts = (FieldMetaData) entry.getValue();
      short id = ((TFieldIdEnum) entry.getKey()).getThriftFieldId();
      String presence = facts.requirementType == TFieldRequirementType.REQUIRED ? "required" : "optional";
      // The Java types are exact, while metaDataMap leaves exceptions and forward references vague.
      if (union) {
        Type declared = accessor(type, "get", facts.fieldName).getGenericReturnType();
        print("field", id, facts.fieldName, thriftType(declared), presence, "");
      } else {
        Field field = type.getDeclaredField(facts.fieldName);
        print("field", id, facts.fieldName, thriftType(field.getGenericType()), presence, defaultOf(field, fresh));
      }
    }
  }

  private static Method accessor(Class<?> type, String verb, String field) throws NoSuchMethodException {
    return type.getMethod(verb + Character.toUpperCase(field.charAt(0)) + field.substring(1));
  }

  /** A default of zero or false cannot be told from no default in a fresh instance, so it is not reported. */
  private static String defaultOf(Field field, Object fresh) throws IllegalAccessException {
    field.setAccessible(true);
    Object value = field.get(fresh);
    if (value == null || Boolean.FALSE.equals(value) || value instanceof Number number && number.doubleValue() == 0) {
      return "";
    }
    if (value instanceof TEnum) {
      return field.getType().getSimpleName() + "." + value;
    }
    if (value instanceof Collection<?> items) {
      return items.stream().map(IdlFacts::literal).collect(Collectors.joining(", ", "[", "]"));
    }
    return literal(value);
  }

  private static String literal(Object value) {
    return value instanceof String ? "\"" + value + "\"" : value.toString();
  }

  private static String thriftType(Type type) {
    if (type instanceof ParameterizedType container) {
      String elements =
          Arrays.stream(container.getActualTypeArguments()).map(IdlFacts::thriftType).collect(Collectors.joining(", "));
      return thriftType(container.getRawType()) + "<" + elements + ">";
    }
    String name = ((Class<?>) type).getSimpleName();
    if (TBase.class.isAssignableFrom((Class<?>) type) || TEnum.class.isAssignableFrom((Class<?>) type)) {
      return name;
    }
    return switch (name) {
      case "boolean", "Boolean" -> "bool";
      case "byte", "Byte" -> "i8";
      case "short", "Short" -> "i16";
      case "int", "Integer" -> "i32";
      case "long", "Long" -> "i64";
      case "double", "Double" -> "double";
      case "String" -> "string";
      case "ByteBuffer", "byte[]" -> "binary";
      case "List" -> "list";
      case "Set" -> "set";
      case "Map" -> "map";
      default -> throw new IllegalArgumentException("no Thrift type for " + type);
    };
  }

  private static void print(Object... columns) {
    System.out.println(Arrays.stream(columns).map(String::valueOf).collect(Collectors.joining("\t")));
  }
}
