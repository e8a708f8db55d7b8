package access

import (
	"context"
	"crypto/tls"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// DialOptions make a gRPC connection present a token and use TLS, if there is either.
func DialOptions(token string, config *tls.Config) []grpc.DialOption {
	options := []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}
	if config != nil {
		options[0] = grpc.WithTransportCredentials(credentials.NewTLS(config))
	}
	if token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearerOf(token)))
	}
	return options
}

type bearer map[string]string

func bearerOf(token string) bearer {
	if token == "" {
		return nil
	}
	return bearer{"authorization": "Bearer " + token}
}

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
