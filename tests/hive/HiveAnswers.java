import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.ql.Driver;
import org.apache.hadoop.hive.ql.processors.CommandProcessorResponse;
import org.apache.hadoop.hive.ql.session.SessionState;

/** Copies a file of cases, with each statement's answer replaced by the one that Hive gives. See tests/cli/hive.rs. */
public class HiveAnswers {
    public static void main(String[] arguments) throws Exception {
        System.setProperty("hive.stats.autogather", "false");
        HiveConf conf = LocalHive.configure();
        SessionState.start(conf);
        try (PrintWriter out = new PrintWriter(arguments[1], "UTF-8")) {
            for (String line : Files.readAllLines(Paths.get(arguments[0]))) {
                String sql = line.split("\t")[0];
                out.println(line.isEmpty() || line.startsWith("--") ? line : (sql + "\t" + answer(conf, sql)).trim());
                out.flush();
            }
        }
        System.exit(0);
    }

    private static String answer(HiveConf conf, String sql) {
        Driver driver = new Driver(conf);
        try {
            CommandProcessorResponse response = driver.run(sql);
            if (response.getResponseCode() != 0) {
                return "ERROR";
            }
            if (!sql.startsWith("SELECT") && !sql.startsWith("WITH")) {
                return "";
            }
            List<String> types = new ArrayList<>();
            driver.getSchema().getFieldSchemas().forEach(field -> types.add(field.getType()));
            List<String> rows = new ArrayList<>();
            driver.setMaxRows(100000);
            driver.getResults(rows);
            return String.join("|", types) + "\t[" + String.join(" ; ", rows).replace('\t', '|') + "]";
        } catch (Exception | AssertionError failure) {
            return "ERROR";
        } finally {
            driver.close();
        }
    }
}
