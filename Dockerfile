# No check builds this image. The tarball that it installs is checked by npm run test:package.
FROM node:20-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci --no-audit --no-fund && npm pack

FROM node:20-bookworm-slim
COPY --from=build /source/sluice-*.tgz /tmp/
RUN npm install --global --no-audit --no-fund /tmp/sluice-*.tgz \
  && rm -r /tmp/sluice-*.tgz /root/.npm \
  && install -d -o node -g node -m 700 /var/lib/sluice
USER node
VOLUME /var/lib/sluice
EXPOSE 6432 6033 6480
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:6480/healthz').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["sluice", "serve", "--host", "0.0.0.0", "--data-dir", "/var/lib/sluice"]
