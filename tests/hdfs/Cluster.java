import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;

/** Real HDFS on loopback, with a standby name node before the active one, so that a client has to fail over. */
public class Cluster {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        settings.set("dfs.blocksize", "1m");
        MiniDFSCluster cluster = new MiniDFSCluster.Builder(settings, new File(arguments[0]))
            .nnTopology(MiniDFSNNTopology.simpleHATopology())
            .numDataNodes(1)
            .build();
        cluster.transitionToActive(1);
        cluster.waitActive();
        int web = cluster.getNameNode(1).getHttpAddress().getPort();
        System.out.println("ports: " + cluster.getNameNodePort(0) + " " + cluster.getNameNodePort(1) + " " + web);
        Thread.currentThread().join();
    }
}
