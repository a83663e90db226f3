import org.apache.hadoop.hive.conf.HiveConf;

/** The settings of a Hive that keeps everything in the working folder, and runs everything in this process. */
class LocalHive {
    static HiveConf configure() {
        String here = System.getProperty("user.dir");
        String[][] settings = {
            {"datanucleus.schema.autoCreateAll", "true"},
            {"hive.metastore.schema.verification", "false"},
            {"hive.metastore.warehouse.dir", "file://" + here + "/warehouse"},
            {"hive.exec.scratchdir", here + "/scratch"},
            {"hive.exec.local.scratchdir", here + "/local"},
            {"hive.log.dir", here},
            {"hive.async.log.enabled", "false"},
            {"hadoop.tmp.dir", here + "/hadoop"},
            {"mapreduce.framework.name", "local"},
            {"hive.exec.submit.local.task.via.child", "false"},
            {"hive.auto.convert.join", "false"},
            {"hive.exec.counters.pull.interval", "10"},
            // A file's statistics then decide what is read.
            {"hive.optimize.index.filter", "true"},
            {"hive.strict.checks.type.safety", "false"},
        };
        for (String[] setting : settings) {
            System.setProperty(setting[0], setting[1]);
        }
        HiveConf conf = new HiveConf();
        for (String[] setting : settings) {
            conf.set(setting[0], setting[1]);
        }
        return conf;
    }
}
