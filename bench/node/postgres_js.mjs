// postgres.js, at its defaults but for the pool's size. It takes `CASE key=value...` and prints
// JSON, like the programs in C++. An error ends the process, so a failed run gives no figures.

import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'

const [name, ...pairs] = process.argv.slice(2)
const options = Object.fromEntries(pairs.map(pair => pair.split(/=(.*)/s, 2)))

const entry = createRequire(`${options.packages}/`).resolve('postgres')
const { default: postgres } = await import(pathToFileURL(entry))
const sql = postgres({ max: Number(options.connections) })

// What a tagged template would pass, which is postgres.js's usual and fastest way in.
function template(text) {
  const strings = text.split('$1')
  return Object.freeze(Object.assign(strings, { raw: [...strings] }))
}

const keys = Number(options.keys)
const templates = Array.from({ length: Number(options.statements) },
                             (_, number) => template(`${options.sql} /* ${number} */`))
const isRight = {
  select: (rows, key) => rows.length === 1 && rows[0].name !== '' && rows[0].credit === key,
  update: rows => rows.count === 1,
}[name]

let running = true
let done = 0

async function caller() {
  while (running) {
    const key = Math.floor(Math.random() * keys) + 1
    const rows = await sql(templates[key % templates.length], key)
    if (!isRight(rows, key)) throw new Error('wrong result')
    done++
  }
}

const callers = Array.from({ length: Number(options.coroutines) }, caller)

// The warm-up counts from `started`, so that several processes measure the same stretch of time.
await sleep((Number(options.started) + Number(options.warm_up)) * 1000 - Date.now())
done = 0
const start = performance.now()
const firstCpu = process.cpuUsage()
await sleep(Number(options.duration) * 1000)
const seconds = (performance.now() - start) / 1000
const { user, system } = process.cpuUsage(firstCpu)
if (done === 0) throw new Error('no operation finished')
console.log(JSON.stringify({ 'ops/s': done / seconds, 'CPU us/op': (user + system) / done }))

running = false
await Promise.all(callers)
await sql.end()
