// Prints the addresses of each name by Go's own resolver, or that there are none.
package main

import (
	"context"
	"net"
	"os"
)

func main() {
	resolver := net.Resolver{PreferGo: true}
	for _, name := range os.Args[1:] {
		addresses, err := resolver.LookupHost(context.Background(), name)
		if err == nil {
			os.Stdout.WriteString(addresses[0] + "\n")
		} else if err.(*net.DNSError).IsNotFound {
			os.Stdout.WriteString("not found\n")
		}
	}
}
