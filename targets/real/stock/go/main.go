// The least server on the Go SDK. Usage: stdio|http|stateless|sse PORT [tools-only] [unguarded]
package main

import (
	"context"
	"log"
	"net/http"
	"os"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type input struct {
	Text string `json:"text"`
}

func echo(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Text}}}, nil, nil
}

func greeting(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: request.Params.URI, Text: "Hello."}}}, nil
}

func greet(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: "Hello."}}
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{message}}, nil
}

func main() {
	mode, port, options := os.Args[1], os.Args[2], os.Args[3:]
	server := mcp.NewServer(&mcp.Implementation{Name: "stock", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "echo", Description: "Returns the text."}, echo)
	if !slices.Contains(options, "tools-only") {
		server.AddResource(&mcp.Resource{Name: "greeting", URI: "stock://greeting"}, greeting)
		server.AddPrompt(&mcp.Prompt{Name: "greet", Description: "Greets."}, greet)
	}
	if mode == "stdio" {
		if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
			log.Fatal(err)
		}
		return
	}
	same := func(*http.Request) *mcp.Server { return server }
	var handler http.Handler = mcp.NewStreamableHTTPHandler(same, &mcp.StreamableHTTPOptions{Stateless: mode == "stateless"})
	if mode == "sse" {
		handler = mcp.NewSSEHandler(same, nil)
	}
	if !slices.Contains(options, "unguarded") {
		handler = http.NewCrossOriginProtection().Handler(handler)
	}
	http.Handle("/mcp", handler)
	http.Handle("/sse", handler)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+port, nil))
}
