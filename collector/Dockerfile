FROM golang:1.26.8-alpine AS build
WORKDIR /src
ENV CGO_ENABLED=0
COPY builder.yaml ./
RUN go run go.opentelemetry.io/collector/cmd/builder@v0.165.0 --config builder.yaml

# Alpine rather than scratch, for the wget of the health check.
FROM alpine:3.22.1
RUN mkdir /var/lib/otelcol && chown 10001:10001 /var/lib/otelcol
COPY --from=build /src/build/otelcol /usr/local/bin/otelcol
USER 10001:10001
ENV COLLECTOR_HOST=0.0.0.0
ENTRYPOINT ["otelcol"]
