import com.unboundid.ldap.listener.InMemoryDirectoryServer;
import com.unboundid.ldap.listener.InMemoryDirectoryServerConfig;
import com.unboundid.ldap.listener.InMemoryListenerConfig;
import java.io.File;
import java.io.PrintWriter;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.RetryOneTime;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hive.service.cli.CLIService;
import org.apache.hive.service.cli.thrift.ThriftBinaryCLIService;
import org.apache.hive.service.cli.thrift.ThriftCLIService;
import org.apache.hive.service.cli.thrift.ThriftHttpCLIService;
import org.apache.hive.service.server.HiveServer2;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;
import org.eclipse.jetty.server.ServerConnector;

/** One HiveServer2 behind several doors. Each argument is TRANSPORT-LOGIN, and then perhaps tls, int or conf. */
public class Server {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    public static void main(String[] doors) throws Exception {
        System.setProperty("hive.server2.authentication.ldap.url", "ldap://127.0.0.1:" + startDirectory());
        System.setProperty("hive.server2.authentication.ldap.baseDN", "dc=shop");
        System.setProperty("hive.stats.column.autogather", "false");
        HiveConf conf = LocalHive.configure();
        conf.set("hive.server2.enable.doAs", "false");
        conf.set("hive.server2.thrift.bind.host", "127.0.0.1");
        conf.set("hive.server2.logging.operation.log.location", System.getProperty("user.dir") + "/logs");
        conf.set("hive.server2.keystore.path", "keys.jks");
        conf.set("hive.server2.keystore.password", "etl-s3cret");
        if (doors[0].contains("kerberos")) {
            System.setProperty("java.security.krb5.conf", "krb5.conf");
            conf.set("hadoop.security.authentication", "kerberos");
            conf.set("hive.server2.authentication.kerberos.principal", "hive/localhost@SHOP.TEST");
            conf.set("hive.server2.authentication.kerberos.keytab", "hive.keytab");
            UserGroupInformation.setConfiguration(conf);
        }
        org.apache.hadoop.hive.common.LogUtils.initHiveLog4j();
        org.apache.hadoop.hive.metastore.txn.TxnDbUtil.prepDb(conf);
        CLIService hive = new CLIService(null);
        hive.init(conf);
        hive.start();
        try (PrintWriter ports = new PrintWriter("ports")) {
            ServerCnxnFactory keeper = ServerCnxnFactory.createFactory(new InetSocketAddress(LOOPBACK, 0), 100);
            keeper.startup(new ZooKeeperServer(new File("zookeeper"), new File("zookeeper"), 2000));
            ports.println("zookeeper " + keeper.getLocalPort());
            CuratorFramework listing = CuratorFrameworkFactory.newClient("127.0.0.1:" + keeper.getLocalPort(), new RetryOneTime(100));
            listing.start();
            for (String door : doors) {
                HiveConf own = new HiveConf(conf);
                int port = open(hive, own, Arrays.asList(door.split("-")));
                ports.println(door + " " + port);
                // Each door has a namespace, which also lists a server that has died.
                listing.create().creatingParentsIfNeeded().forPath("/" + door + "/dead", ("127.0.0.1:" + freePort()).getBytes());
                listing.create().forPath("/" + door + "/serverUri=localhost:" + port, entry(own).getBytes());
            }
        }
        System.out.println("ready");
        Thread.currentThread().join();
    }

    /** What HiveServer2's own code publishes of these settings. */
    private static String entry(HiveConf conf) throws Exception {
        conf.set("hive.server2.thrift.bind.host", "localhost");
        Map<String, String> published = new LinkedHashMap<>();
        Method publish = HiveServer2.class.getDeclaredMethod("addConfsToPublish", HiveConf.class, Map.class, String.class);
        publish.setAccessible(true);
        publish.invoke(new HiveServer2(), conf, published, "localhost");
        return published.entrySet().stream().map(Object::toString).collect(Collectors.joining(";"));
    }

    private static int open(CLIService hive, HiveConf conf, List<String> door) throws Exception {
        int port = freePort();
        conf.set("hive.server2.transport.mode", door.get(0));
        conf.set("hive.server2.authentication", door.get(1).toUpperCase());
        conf.setInt("hive.server2.thrift.port", port);
        conf.setInt("hive.server2.thrift.http.port", port);
        conf.setBoolean("hive.server2.use.SSL", door.contains("tls"));
        conf.set("hive.server2.thrift.sasl.qop", door.contains("int") ? "auth-int" : door.contains("conf") ? "auth-conf" : "auth");
        ThriftCLIService service = door.contains("http") ? new HttpOnLoopback(hive) : new ThriftBinaryCLIService(hive, null);
        service.init(conf);
        service.start();
        return port;
    }

    private static int freePort() throws Exception {
        try (ServerSocket free = new ServerSocket(0, 1, LOOPBACK)) {
            return free.getLocalPort();
        }
    }

    /** Hive's own takes no notice of hive.server2.thrift.bind.host. */
    private static class HttpOnLoopback extends ThriftHttpCLIService {
        HttpOnLoopback(CLIService hive) {
            super(hive, null);
        }

        @Override
        protected void initServer() {
            super.initServer();
            try {
                ServerConnector connector = (ServerConnector) server.getConnectors()[0];
                connector.stop();
                connector.setHost("127.0.0.1");
                connector.start();
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        }
    }

    private static int startDirectory() throws Exception {
        InMemoryDirectoryServerConfig settings = new InMemoryDirectoryServerConfig("dc=shop");
        settings.setListenerConfigs(InMemoryListenerConfig.createLDAPConfig("ldap", LOOPBACK, 0, null));
        settings.addAdditionalBindCredentials("uid=etl,dc=shop", "etl-s3cret");
        InMemoryDirectoryServer directory = new InMemoryDirectoryServer(settings);
        directory.startListening();
        return directory.getListenPort();
    }
}
