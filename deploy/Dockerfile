# From the root of the project: docker build --file deploy/Dockerfile --tag aaa-eval .

# The full image has the compiler that better-sqlite3 needs when no prebuilt binary fits.
FROM node:24.16.0-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm ci
RUN npm prune --omit=dev --ignore-scripts --no-audit

FROM node:24.16.0-bookworm-slim
WORKDIR /app
ENV NODE_ENV=production
COPY --from=build /app/package.json package.json
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN install -d -o 1000 -g 1000 /data
USER 1000:1000
EXPOSE 4318
HEALTHCHECK --interval=10s --start-period=60s CMD ["node", "-e", "fetch('http://127.0.0.1:4318/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["node", "/app/dist/cli.js"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/data"]
