// The tenants' routes of examples/http, on node:http and postgres.js at its defaults but for the
// pool's size. It takes the folder of node_modules and a number of processes, which divide the
// connections. Each tenant's tables are in the schema of its name.

import cluster from 'node:cluster'
import { createServer } from 'node:http'
import { createRequire } from 'node:module'
import { pathToFileURL } from 'node:url'

const [packages, processes] = [process.argv[2], Number(process.argv[3])]
const CONNECTIONS_PER_TENANT = 4
const BODY_LIMIT = 65536
const ROUTE = /^\/tenants\/([^/?]*)\/customers\/([^/?]*)(\/orders)?(?:\?|$)/

const refusal = (status, error) => [status, { error }]
const isInt32 = number => number === (number | 0)

async function getCustomer(sql, id) {
  const [customer] = await sql`SELECT name, credit FROM customer WHERE id = ${id}`
  if (!customer) return refusal(404, 'no such customer')
  return [200, { id, name: customer.name, credit: customer.credit }]
}

function readBody(request) {
  return new Promise((resolve, reject) => {
    let body = ''
    request.setEncoding('utf8').on('error', reject).on('end', () => resolve(body))
    request.on('data', chunk => {
      if (body.length + chunk.length > BODY_LIMIT) resolve(null)
      else body += chunk
    })
  })
}

function amountIn(body) {
  try {
    return JSON.parse(body).amount
  } catch {
    return undefined
  }
}

async function placeOrder(sql, id, request) {
  if (!request.headers['content-type']?.startsWith('application/json')) {
    return refusal(415, 'send application/json')
  }
  const body = await readBody(request)
  if (body === null) return refusal(413, 'body limit exceeded')
  const amount = amountIn(body)
  if (!isInt32(amount) || amount <= 0) {
    return refusal(400, 'the amount must be a positive 32-bit integer')
  }
  return sql.begin(async sql => {
    const [left] = await sql`
      UPDATE customer SET credit = credit - ${amount} WHERE id = ${id} RETURNING credit`
    if (!left) return refusal(404, 'no such customer')
    const [order] = await sql`
      INSERT INTO orders (customer, amount) VALUES (${id}, ${amount}) RETURNING id`
    return [201, { order: Number(order.id), credit: left.credit }]
  })
}

function route(tenants, request) {
  const match = ROUTE.exec(request.url)
  if (!match) return refusal(404, 'no such route')
  const sql = tenants.get(match[1])
  if (!sql) return refusal(404, 'no such tenant')
  const id = Number(match[2] || NaN)
  if (!isInt32(id)) return refusal(400, 'the id must be a 32-bit integer')
  if (request.method !== (match[3] ? 'POST' : 'GET')) return refusal(405, 'wrong method')
  return match[3] ? placeOrder(sql, id, request) : getCustomer(sql, id)
}

function explain(error) {
  if (error.constraint_name === 'enough_credit') return refusal(409, 'not enough credit')
  console.error(`A request failed: ${error.message}`)
  return refusal(500, 'the request failed')
}

async function serve(onListening) {
  const entry = createRequire(`${packages}/`).resolve('postgres')
  const { default: postgres } = await import(pathToFileURL(entry))
  const tenants = new Map(['north', 'south', 'west'].map(name => [name, postgres({
    max: CONNECTIONS_PER_TENANT / processes, connection: { search_path: name } })]))

  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    let reply
    try {
      reply = await route(tenants, request)
    } catch (error) {
      reply = explain(error)
    }
    const body = JSON.stringify(reply[1])
    response.sendDate = false  // The example sends none either.
    response.writeHead(reply[0], { 'Content-Type': 'application/json',
                                   'Content-Length': Buffer.byteLength(body) })
    response.end(body)
  })
  // The example's backlog. Node's own, 511, would turn a rush of connections away.
  server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () => onListening?.(server.address()))
}

const announce = ({ port }) => console.log(`Listening on http://127.0.0.1:${port}`)

if (processes === 1) {
  await serve(announce)
} else if (cluster.isPrimary) {
  // By default the primary accepts each connection and sends it on, which 5,000 make costly.
  cluster.schedulingPolicy = cluster.SCHED_NONE
  let listening = 0
  cluster.on('listening', (_, address) => ++listening === processes && announce(address))
  for (let i = 0; i < processes; i++) cluster.fork()
} else {
  await serve()  // A worker ends with the primary.
}
