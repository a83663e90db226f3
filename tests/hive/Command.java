import org.apache.hadoop.hive.cli.CliDriver;

/** The hive command, on a warehouse in the working folder. */
public class Command {
    public static void main(String[] arguments) throws Exception {
        LocalHive.configure();
        CliDriver.main(arguments);
    }
}
