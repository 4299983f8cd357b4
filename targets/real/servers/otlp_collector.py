"""Reads OTLP/HTTP with OpenTelemetry's Python protobuf classes. Prints its URL, then each span as a line of JSON."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Collector(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        if self.path != "/v1/traces":
            return self.send_error(404)
        request = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
        for source in request.resource_spans:
            for span in (span for scope in source.scope_spans for span in scope.spans):
                ids = {"trace": span.trace_id.hex(), "id": span.span_id.hex(), "parent": span.parent_span_id.hex()}
                attributes = {
                    pair.key: pair.value.string_value for pair in [*source.resource.attributes, *span.attributes]
                }
                print(json.dumps({"name": span.name, **ids, **attributes}), flush=True)
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    collector = HTTPServer(("127.0.0.1", 0), Collector)
    print(f"http://127.0.0.1:{collector.server_port}", flush=True)
    collector.serve_forever()
