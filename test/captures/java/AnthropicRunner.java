import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.beta.messages.MessageCreateParams;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.sdk.OpenTelemetrySdk;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.util.function.Supplier;

/** The tool runner of Anthropic's client, which traces itself. It names each tool after its class. */
public class AnthropicRunner {
  static AnthropicClient client;

  public static class GetWeather implements Supplier<String> {
    public String city;

    public String get() {
      return new ObjectMapper().valueToTree(Common.weatherIn(city)).toString();
    }
  }

  public static class Add implements Supplier<String> {
    public int a, b;

    public String get() {
      return String.valueOf(a + b);
    }
  }

  public static class SearchDocs implements Supplier<String> {
    public String query;

    public String get() {
      return "Refunds take five days.";
    }
  }

  public static class AskResearcher implements Supplier<String> {
    public String question;

    public String get() {
      return ask(question, false, SearchDocs.class);
    }
  }

  static String ask(String question, boolean stream, Class<?>... tools) {
    var request = MessageCreateParams.builder().model("claude-sonnet-4-5").maxTokens(100).system(Common.INSTRUCTIONS);
    for (var tool : tools) request.addTool(tool);
    var runner = client.beta().messages().toolRunner(request.addUserMessage(question).build());
    var answer = "";
    if (stream) for (var events : runner.streaming()) events.stream().forEach(event -> {});
    else for (var reply : runner) answer = reply.content().get(0).text().map(block -> block.text()).orElse("");
    return answer;
  }

  public static void main(String[] args) throws Exception {
    var exporter = OtlpHttpSpanExporter.builder().setEndpoint(Common.URL + "/v1/traces").build();
    var provider = SdkTracerProvider.builder().addSpanProcessor(SimpleSpanProcessor.create(exporter)).build();
    OpenTelemetrySdk.builder().setTracerProvider(provider).buildAndRegisterGlobal();
    client = AnthropicOkHttpClient.fromEnv();
    Common.play((scenario, question) ->
        ask(question, scenario.equals("stream"), GetWeather.class, Add.class, AskResearcher.class));
  }
}
