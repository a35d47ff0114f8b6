# Build from the top of the repository: docker build -f deploy/Dockerfile .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY hermes hermes
COPY assessments assessments
COPY proxy proxy
COPY templates templates
RUN python -m venv /opt/hermes && /opt/hermes/bin/pip install --no-cache-dir ".[aws,azure,google]"

FROM python:3.13-slim
COPY --from=build /opt/hermes /opt/hermes
RUN useradd --system --create-home --home-dir /var/lib/hermes hermes
USER hermes
ENV PATH=/opt/hermes/bin:$PATH HERMES_DATA_DIR=/var/lib/hermes
EXPOSE 8000
ENTRYPOINT ["hermes"]
CMD ["serve", "--host", "0.0.0.0"]
