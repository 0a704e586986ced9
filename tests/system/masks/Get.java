import java.net.URL;
import java.net.URLConnection;

/** Fetches $URL with $TOKEN, by Java's default proxy settings and trust store. */
class Get {
    public static void main(String[] arguments) throws Exception {
        URLConnection connection = new URL(System.getenv("URL")).openConnection();
        connection.setRequestProperty("Authorization", System.getenv("TOKEN"));
        connection.getInputStream().transferTo(System.out);
    }
}
