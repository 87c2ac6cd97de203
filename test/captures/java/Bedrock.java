import io.opentelemetry.api.GlobalOpenTelemetry;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;
import software.amazon.awssdk.services.bedrockruntime.model.*;

/** An agent written by hand on Bedrock's client, inside the span of a request. The Java agent instruments it. */
public class Bedrock {
  static final BedrockRuntimeClient client =
      BedrockRuntimeClient.builder().region(Region.US_EAST_1).endpointOverride(URI.create(Common.URL)).build();

  static ContentBlock resultOf(ToolUseBlock call) {
    var args = call.input().asMap();
    var result = ToolResultBlock.builder().toolUseId(call.toolUseId());
    String text;
    try {
      text = call.name().equals("add")
          ? String.valueOf(args.get("a").asNumber().intValue() + args.get("b").asNumber().intValue())
          : Common.weatherIn(args.get("city").asString()).toString();
    } catch (IllegalArgumentException error) {
      text = error.getMessage();
      result.status(ToolResultStatus.ERROR);
    }
    return ContentBlock.fromToolResult(result.content(ToolResultContentBlock.fromText(text)).build());
  }

  static void ask(String question) {
    var messages = new ArrayList<Message>();
    var content = List.of(ContentBlock.fromText(question));
    while (!content.isEmpty()) {
      messages.add(Message.builder().role(ConversationRole.USER).content(content).build());
      var request = ConverseRequest.builder().modelId("anthropic.claude-sonnet-4-5-20250929-v1:0").messages(messages);
      var reply = client.converse(request.build()).output().message();
      messages.add(reply);
      content = reply.content().stream().filter(each -> each.toolUse() != null).map(each -> resultOf(each.toolUse())).toList();
    }
  }

  public static void main(String[] args) throws Exception {
    Common.play((scenario, question) -> {
      var span = GlobalOpenTelemetry.getTracer("web").spanBuilder("POST /chat").startSpan();
      try (var scope = span.makeCurrent()) {
        ask(question);
      } finally {
        span.end();
      }
    });
  }
}
