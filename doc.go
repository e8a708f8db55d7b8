// Package seqd runs a seqd node inside a program.
//
//	node, err := seqd.Open(ctx, seqd.Config{Store: embedded.Store(), DataDir: "ids"})
//	defer node.Close()
//	id, err := node.Client().Next(ctx, "u:42")
//
// The client is that of package client, so the same code works against a cluster. The store comes from one
// of the packages under store, and the program links no other. The node opens no port unless it is given
// one, and changes none of the process's settings.
//
// The service is cmd/seqd. Errors name a setting by its flag there, such as --data-dir for [Config].DataDir.
package seqd
