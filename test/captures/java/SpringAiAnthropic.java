import org.springframework.ai.anthropic.AnthropicChatModel;
import org.springframework.ai.anthropic.AnthropicChatOptions;

/** Spring AI on Anthropic's API, which counts cached tokens apart from the rest of the input. */
public class SpringAiAnthropic {
  public static void main(String[] args) throws Exception {
    var registry = SpringAi.registryOf(SpringAi.startTelemetry());
    var options = AnthropicChatOptions.builder().baseUrl(Common.URL).apiKey("none").model("claude-sonnet-4-5").build();
    var model = AnthropicChatModel.builder().options(options).observationRegistry(registry).build();
    var client = SpringAi.clientOf(model, registry);
    Common.play((scenario, question) -> {
      var request = client.prompt().system(Common.INSTRUCTIONS).user(question).tools(new SpringAi());
      if (scenario.equals("stream")) request.stream().content().blockLast();
      else request.call().content();
    });
  }
}
