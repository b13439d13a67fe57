FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home orchestrata && install -d -o orchestrata -m 700 /data
COPY pyproject.toml requirements.lock README.md /source/
COPY orchestrata /source/orchestrata
COPY templates /source/templates
COPY static /source/static
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source
USER orchestrata
ENV ORCHESTRATA_HOME=/data
ENTRYPOINT ["orchestrata"]
