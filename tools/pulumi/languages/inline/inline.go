// Package inline runs a Go program through Pulumi's Automation API, which needs no language host.
package inline

import (
	"context"
	"log"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

// Main runs "up" or "destroy", as the first argument says, and exits.
func Main(program pulumi.RunFunc) {
	ctx := context.Background()
	stack, err := auto.UpsertStackInlineSource(ctx, "test", "quickstart", program, auto.WorkDir("."))
	if err != nil {
		log.Fatal(err)
	}
	if os.Args[1] == "up" {
		_, err = stack.Up(ctx)
	} else {
		_, err = stack.Destroy(ctx)
	}
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
