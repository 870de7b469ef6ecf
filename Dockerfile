# Debian, because the ONNX runtime is built against glibc.
FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --include=dev --ignore-scripts --loglevel=warn
COPY . .
RUN npm run build && npm ci --omit=dev --ignore-scripts --loglevel=warn

FROM node:24-bookworm-slim
COPY --from=build /src/package.json /src/LICENSE /opt/wheeltapper/
COPY --from=build /src/node_modules /opt/wheeltapper/node_modules
COPY --from=build /src/bin /opt/wheeltapper/bin
COPY --from=build /src/dist /opt/wheeltapper/dist
COPY --from=build /src/models /opt/wheeltapper/models
RUN ln -s /opt/wheeltapper/bin/wheeltapper.js /usr/local/bin/wheeltapper && install -d -o 1000 -g 1000 /var/lib/wheeltapper
ENV NODE_ENV=production
# By number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /var/lib/wheeltapper
ENTRYPOINT ["wheeltapper"]
CMD ["demo"]
