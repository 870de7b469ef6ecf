// Stands where a maintenance system would: prints one line for each notification from Alertmanager.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

const [host, port] = process.argv.slice(2)

createServer((request, response) => {
  json(request)
    .then(({ receiver, status, groupLabels, alerts }) => {
      const summaries = alerts.filter((alert) => alert.status === status).map((alert) => alert.annotations.summary)
      console.log(JSON.stringify({ receiver, status, ...groupLabels, summaries }))
      response.end()
    })
    .catch(() => response.writeHead(400).end())
}).listen(Number(port), host)
