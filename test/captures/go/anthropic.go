// The tool runner of Anthropic's client, which traces itself.
package main

import (
	"context"
	"encoding/json"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"
)

type (
	result  = anthropic.BetaToolResultBlockParamContentUnion
	inquiry struct {
		Question string `json:"question"`
	}
)

func toolOf[In, Out any](name string, run func(context.Context, In) (Out, error)) anthropic.BetaTool {
	return must(toolrunner.NewBetaToolFromJSONSchema(name, name, func(ctx context.Context, in In) (result, error) {
		value, err := run(ctx, in)
		text, isText := any(value).(string)
		if !isText {
			text = string(must(json.Marshal(value)))
		}
		return result{OfText: &anthropic.BetaTextBlockParam{Text: text}}, err
	}))
}

func ask(ctx context.Context, question string, streaming bool, tools ...anthropic.BetaTool) (string, error) {
	client := anthropic.NewClient()
	params := anthropic.BetaToolRunnerParams{BetaMessageNewParams: anthropic.BetaMessageNewParams{
		Model:     "claude-sonnet-4-5",
		MaxTokens: 100,
		System:    []anthropic.BetaTextBlockParam{{Text: instructions}},
		Messages:  []anthropic.BetaMessageParam{anthropic.NewBetaUserMessage(anthropic.NewBetaTextBlock(question))},
	}}
	if streaming {
		runner := client.Beta.Messages.NewToolRunnerStreaming(tools, params)
		for events := range runner.AllStreaming(ctx) {
			for range events {
			}
		}
		return "", runner.Err()
	}
	reply, err := client.Beta.Messages.NewToolRunner(tools, params).RunToCompletion(ctx)
	if err != nil {
		return "", err
	}
	return reply.Content[0].Text, nil
}

func askResearcher(ctx context.Context, in inquiry) (string, error) {
	return ask(ctx, in.Question, false, toolOf("search_docs", searchDocs))
}

func main() {
	tools := []anthropic.BetaTool{toolOf("get_weather", getWeather), toolOf("add", add), toolOf("ask_researcher", askResearcher)}
	play(startTelemetry(), func(scenario, question string) error {
		_, err := ask(context.Background(), question, scenario == "stream", tools...)
		return err
	})
}
