"""The small Python server, with its spans exported by the OpenTelemetry SDK. Usage: COLLECTOR TRANSPORT [PORT]"""

import sys

import python_sdk
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

if __name__ == "__main__":
    provider = TracerProvider(resource=Resource.create({"service.name": "notes"}))
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{sys.argv[1]}/v1/traces")))
    trace.set_tracer_provider(provider)
    python_sdk.main(*sys.argv[2:])
