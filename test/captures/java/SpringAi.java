import io.micrometer.observation.ObservationRegistry;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import io.micrometer.tracing.otel.bridge.OtelCurrentTraceContext;
import io.micrometer.tracing.otel.bridge.OtelTracer;
import io.opentelemetry.api.trace.TracerProvider;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.SimpleSpanProcessor;
import java.util.Map;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.advisor.ToolCallingAdvisor;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.model.tool.ToolCallingManager;
import org.springframework.ai.openai.OpenAiChatModel;
import org.springframework.ai.openai.OpenAiChatOptions;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.ai.tool.observation.ToolCallingContentObservationFilter;

/** Spring AI, wired to OpenTelemetry as Spring Boot would wire it. */
public class SpringAi {
  @Tool(name = "get_weather")
  public Map<String, Integer> getWeather(String city) {
    return Common.weatherIn(city);
  }

  @Tool
  public int add(int a, int b) {
    return a + b;
  }

  static TracerProvider startTelemetry() {
    var exporter = OtlpHttpSpanExporter.builder().setEndpoint(Common.URL + "/v1/traces").build();
    return SdkTracerProvider.builder().addSpanProcessor(SimpleSpanProcessor.create(exporter)).build();
  }

  static ObservationRegistry registryOf(TracerProvider provider) {
    var tracer = new OtelTracer(provider.get("org.springframework.boot"), new OtelCurrentTraceContext(), event -> {});
    var registry = ObservationRegistry.create();
    registry.observationConfig()
        .observationHandler(new DefaultTracingObservationHandler(tracer))
        .observationFilter(new ToolCallingContentObservationFilter());
    return registry;
  }

  static ChatClient clientOf(TracerProvider provider) {
    var registry = registryOf(provider);
    var options = OpenAiChatOptions.builder().baseUrl(Common.URL + "/v1").apiKey("none").model(Common.MODEL).build();
    return clientOf(OpenAiChatModel.builder().options(options).observationRegistry(registry).build(), registry);
  }

  static ChatClient clientOf(ChatModel model, ObservationRegistry registry) {
    var tools = ToolCallingManager.builder().observationRegistry(registry).build();
    var advisor = ToolCallingAdvisor.builder().toolCallingManager(tools);
    return ChatClient.builder(model, registry, null, null, advisor).build();
  }

  public static void main(String[] args) throws Exception {
    var client = clientOf(startTelemetry());
    Common.play((scenario, question) ->
        client.prompt().system(Common.INSTRUCTIONS).user(question).tools(new SpringAi()).call().content());
  }
}
