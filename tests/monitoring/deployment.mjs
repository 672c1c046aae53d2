// Starts an origin, herdgate and optionally Redis, and stops them when the test ends.
// HERDGATE_BINARY is the path of the herdgate executable.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import readline from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

export async function waitUntil (predicate) {
  const deadline = Date.now() + 20_000
  while (!await predicate()) {
    if (Date.now() > deadline) throw new Error(`timed out after 20 s waiting for ${predicate}`)
    await sleep(10)
  }
}

// Returns the program's process and output, once that output matches `readyPattern`.
async function startProcess (t, program, args, readyPattern) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH } })
  t.after(() => child.kill('SIGKILL'))
  let output = ''
  for (const stream of [child.stdout, child.stderr]) {
    readline.createInterface(stream).on('line', line => { output += `${line}\n` })
  }
  await waitUntil(() => {
    if (child.exitCode !== null) throw new Error(`${program} exited:\n${output}`)
    return readyPattern.test(output)
  })
  return { child, output }
}

// Responses to /delayed are delayed until `release`, and those to /private are private.
async function startOrigin (t) {
  const { promise: released, resolve: release } = Promise.withResolvers()
  const origin = { fetchCount: 0, release }
  // Node's HTTP server would refuse a target that is not ASCII.
  const server = net.createServer(socket => {
    let target
    readline.createInterface(socket).on('error', () => socket.destroy()).on('line', async line => {
      target ??= line.split(' ')[1]
      if (line !== '') return
      origin.fetchCount++
      if (target.startsWith('/delayed')) await released
      socket.end(['HTTP/1.1 200 OK', `Cache-Control: ${target === '/private' ? 'private' : 'max-age=600'}`,
        'Surrogate-Key: <i>tag</i>', 'Connection: close', 'Content-Length: 6', '', 'cached'].join('\r\n'))
    })
    socket.on('error', () => socket.destroy())
  }).listen(0, '127.0.0.1')
  t.after(() => { server.close() })
  await once(server, 'listening')
  return Object.assign(origin, { url: `http://127.0.0.1:${server.address().port}` })
}

export async function startDeployment (t, { token, hasRedis, routes } = {}) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'herdgate-'))
  t.after(() => fs.rmSync(directory, { recursive: true }))
  const origin = await startOrigin(t)
  const settings = {
    origin: origin.url,
    listen: '127.0.0.1:0',
    admin: { listen: '127.0.0.1:0', token },
    threads: 2,
    single_flight: { wait_timeout: '60s' },
    routes
  }
  if (hasRedis) {
    const socket = path.join(directory, 'redis.sock')
    await startProcess(t, 'redis-server', ['--port', '0', '--unixsocket', socket, '--save', ''], /ready to accept/i)
    settings.redis = { url: `unix:${socket}`, namespace: 'test', timeout: '5s' }
  }
  const configPath = path.join(directory, 'herdgate.yaml')
  fs.writeFileSync(configPath, JSON.stringify(settings))
  const { child, output } = await startProcess(t, process.env.HERDGATE_BINARY, ['--config', configPath], /herdgate is ready/)
  const port = output.match(/listening on \S+:(\d+)/)[1]

  // Unlike `fetch`, this sends `target` without percent-encoding, one byte per character. It returns Cache-Status.
  async function getCacheStatus (target) {
    const [response] = await once(http.get({ host: '127.0.0.1', port, path: target, agent: false }), 'response')
    await once(response.resume(), 'end')
    return response.headers['cache-status']
  }
  const sendConcurrentRequests = (target, count) =>
    Promise.all(Array.from({ length: count }, () => getCacheStatus(target)))
  return { origin, child, configPath, getCacheStatus, sendConcurrentRequests, adminUrl: `http://${output.match(/admin on (\S+)/)[1]}` }
}
