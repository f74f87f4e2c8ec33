// The Kubernetes provider without its schema: upstream's main package embeds generated files
// that its Go module leaves out. Only `pulumi import` and `.get()` need the schema.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

func main() {
	provider.Serve("kubernetes", "v4.25.0", []byte("{}"), nil)
}
