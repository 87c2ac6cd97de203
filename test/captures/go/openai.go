// An agent written by hand on OpenAI's client, and instrumented by hand from the semantic conventions.
package main

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	// The last version of the package that has the GenAI attributes.
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"
)

type (
	object  = map[string]any
	tool    = func(context.Context, string) (any, error)
	request = openai.ChatCompletionNewParams
)

var (
	client = openai.NewClient()
	tracer = otel.Tracer("travel", trace.WithSchemaURL(semconv.SchemaURL))
	asked  = []attribute.KeyValue{semconv.GenAIProviderNameOpenAI, semconv.GenAIRequestModel(model)}
)

func toJSON(value any) string { return string(must(json.Marshal(value))) }

func toolOf[In, Out any](run func(context.Context, In) (Out, error)) tool {
	return func(ctx context.Context, arguments string) (any, error) {
		var in In
		must(0, json.Unmarshal([]byte(arguments), &in))
		return run(ctx, in)
	}
}

func start(ctx context.Context, operation attribute.KeyValue, name string, kind trace.SpanKind) (context.Context, trace.Span) {
	return tracer.Start(ctx, operation.Value.AsString()+" "+name, trace.WithSpanKind(kind), trace.WithAttributes(operation))
}

func end(span trace.Span, err *error) {
	if *err != nil {
		span.SetAttributes(semconv.ErrorType(*err))
		span.SetStatus(codes.Error, (*err).Error())
	}
	span.End()
}

func textParts(text string) []object {
	if text == "" {
		return nil
	}
	return []object{{"type": "text", "content": text}}
}

func partsOf(reply openai.ChatCompletionMessage) []object {
	parts := textParts(reply.Content)
	for _, call := range reply.ToolCalls {
		arguments := json.RawMessage(call.Function.Arguments)
		parts = append(parts, object{"type": "tool_call", "id": call.ID, "name": call.Function.Name, "arguments": arguments})
	}
	return parts
}

func complete(ctx context.Context, params request, streaming bool) (*openai.ChatCompletion, error) {
	if !streaming {
		return client.Chat.Completions.New(ctx, params)
	}
	trace.SpanFromContext(ctx).SetAttributes(semconv.GenAIRequestStream(true))
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	var whole openai.ChatCompletionAccumulator
	stream := client.Chat.Completions.NewStreaming(ctx, params)
	for stream.Next() {
		whole.AddChunk(stream.Current())
	}
	return &whole.ChatCompletion, stream.Err()
}

func chat(ctx context.Context, params request, history []object, streaming bool) (reply openai.ChatCompletionMessage, err error) {
	ctx, span := start(ctx, semconv.GenAIOperationNameChat, model, trace.SpanKindClient)
	defer end(span, &err)
	span.SetAttributes(append(asked, semconv.GenAIInputMessagesKey.String(toJSON(history)))...)
	response, err := complete(ctx, params, streaming)
	if err != nil {
		return reply, err
	}
	choice, usage := response.Choices[0], response.Usage
	// The conventions' schema for messages has this reason in the singular.
	reason := strings.Replace(choice.FinishReason, "tool_calls", "tool_call", 1)
	output := []object{{"role": "assistant", "parts": partsOf(choice.Message), "finish_reason": reason}}
	span.SetAttributes(
		semconv.GenAIResponseID(response.ID),
		semconv.GenAIResponseModel(response.Model),
		semconv.GenAIResponseFinishReasons(choice.FinishReason),
		semconv.GenAIUsageInputTokens(int(usage.PromptTokens)),
		semconv.GenAIUsageCacheReadInputTokens(int(usage.PromptTokensDetails.CachedTokens)),
		semconv.GenAIUsageOutputTokens(int(usage.CompletionTokens)),
		semconv.GenAIOutputMessagesKey.String(toJSON(output)),
	)
	return choice.Message, nil
}

func execute(ctx context.Context, run tool, call openai.ChatCompletionMessageToolCallUnion) (result string, err error) {
	ctx, span := start(ctx, semconv.GenAIOperationNameExecuteTool, call.Function.Name, trace.SpanKindInternal)
	defer end(span, &err)
	span.SetAttributes(
		semconv.GenAIToolName(call.Function.Name),
		semconv.GenAIToolType("function"),
		semconv.GenAIToolCallID(call.ID),
		semconv.GenAIToolCallArgumentsKey.String(call.Function.Arguments),
	)
	value, err := run(ctx, call.Function.Arguments)
	if err != nil {
		return "", err
	}
	span.SetAttributes(semconv.GenAIToolCallResultKey.String(toJSON(value)))
	return toJSON(value), nil
}

func invoke(ctx context.Context, name string, tools map[string]tool, question string, streaming bool) (answer string, err error) {
	ctx, span := start(ctx, semconv.GenAIOperationNameInvokeAgent, name, trace.SpanKindInternal)
	defer end(span, &err)
	span.SetAttributes(append(asked, semconv.GenAIAgentName(name))...)
	params := request{Model: model}
	params.Messages = append(params.Messages, openai.SystemMessage(instructions), openai.UserMessage(question))
	history := []object{{"role": "system", "parts": textParts(instructions)}, {"role": "user", "parts": textParts(question)}}
	for {
		reply, err := chat(ctx, params, history, streaming)
		if err != nil || len(reply.ToolCalls) == 0 {
			return reply.Content, err
		}
		params.Messages = append(params.Messages, reply.ToParam())
		history = append(history, object{"role": "assistant", "parts": partsOf(reply)})
		for _, call := range reply.ToolCalls {
			result, err := execute(ctx, tools[call.Function.Name], call)
			if err != nil {
				result = err.Error()
			}
			params.Messages = append(params.Messages, openai.ToolMessage(result, call.ID))
			part := object{"type": "tool_call_response", "id": call.ID, "response": result}
			history = append(history, object{"role": "tool", "parts": []object{part}})
		}
	}
}

func askResearcher(ctx context.Context, in struct{ Question string }) (string, error) {
	return invoke(ctx, "researcher", map[string]tool{"search_docs": toolOf(searchDocs)}, in.Question, false)
}

func main() {
	tools := map[string]tool{"get_weather": toolOf(getWeather), "add": toolOf(add), "ask_researcher": toolOf(askResearcher)}
	play(startTelemetry(), func(scenario, question string) error {
		_, err := invoke(context.Background(), "travel", tools, question, scenario == "stream")
		return err
	})
}
