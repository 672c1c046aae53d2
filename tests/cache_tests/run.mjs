// Usage: node run.mjs HERDGATE NPM_PREFIX [TEST_ID]
//
// Runs the package http-cache-tests, installed under NPM_PREFIX, through herdgate. It fails unless the required
// and optimal tests that fail are exactly those of expected_failures.json. With a test's id, it runs only that
// test and prints its messages.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import http from 'node:http'
import { createRequire } from 'node:module'
import os from 'node:os'
import path from 'node:path'
import readline from 'node:readline'
import { pathToFileURL } from 'node:url'

const [binary, prefix] = process.argv.slice(2, 4).map(argument => path.resolve(argument))
const onlyId = process.argv[4]
const suiteDirectory = path.join(prefix, 'node_modules/http-cache-tests')
const importFromSuite = file => import(pathToFileURL(path.join(suiteDirectory, file)))

function exitWithError (message) {
  console.error(`error: ${message}`)
  process.exit(1)
}

// The suite's server would listen on every interface, and it serves the files of its working directory.
async function startOrigin () {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), 'herdgate-cache-tests-'))
  process.on('exit', () => fs.rmSync(directory, { recursive: true }))
  process.chdir(directory)
  Object.assign(process.env, { npm_config_protocol: 'http', npm_config_port: '0', npm_config_pidfile: 'pid' })
  const listen = http.Server.prototype.listen
  let server
  http.Server.prototype.listen = function () {
    server = this
    return listen.call(this, 0, '127.0.0.1')
  }
  await importFromSuite('server/server.mjs')
  if (!server.listening) await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}`
}

function startHerdgate (origin) {
  const flags = ['--origin', origin, '--listen', '127.0.0.1:0', '--admin', 'off']
  // An empty environment, so that no HERDGATE_* variable changes the settings.
  const child = spawn(binary, ['--config', path.join(import.meta.dirname, 'herdgate.yaml'), ...flags],
    { env: {}, stdio: ['ignore', 'inherit', 'pipe'] })
  const log = []
  process.on('exit', () => child.kill())
  child.on('close', (code, signal) => exitWithError(`herdgate exited with ${signal ?? code}:\n${log.join('\n')}`))
  return new Promise(resolve => readline.createInterface(child.stderr).on('line', line => {
    log.push(line)
    const address = line.match(/listening on (\S+)/)
    if (address) resolve(`http://${address[1]}`)
  }))
}

// Returns the results by test id: true, or the kind of failure and its message.
async function runSuites (suites) {
  const { runTests, getResults } = await importFromSuite('client/runner.mjs')
  // The client's version determines the requests, so this loads the pinned node-fetch and not the suite's own.
  const { default: fetch, Headers } = createRequire(path.join(prefix, 'package.json'))('node-fetch')
  // node-fetch's own `get` lowercases Content-Encoding, which two tests compare with the value that the origin sent.
  Headers.prototype.get = function (name) { return this.has(name) ? this.getAll(name).join(', ') : null }
  // Half the suite's default: at higher concurrency, the tests' lifetimes expire too early on a busy machine.
  const concurrency = 50
  await runTests(suites, fetch, false, await startHerdgate(await startOrigin()), concurrency)
  return getResults()
}

// As on the suite's own pages, a test also fails when one that it depends on does.
function getFailureReason (tests, results, id) {
  if (results[id] !== true) return results[id]?.join(': ') ?? 'not run'
  const failed = tests.find(test => test.id === id).depends_on?.find(other => getFailureReason(tests, results, other))
  return failed && `depends on ${failed}`
}

// Prints the score, and returns how the results differ from expected_failures.json.
function compareResults (tests, results) {
  const groups = JSON.parse(fs.readFileSync(path.join(import.meta.dirname, 'expected_failures.json')))
  const expectedFailures = new Set(groups.flatMap(group => group.tests))
  const problems = groups.filter(group => !group.reason).map(group => `${group.tests}: listed without a reason`)
  for (const kind of ['required', 'optimal']) {
    const ids = tests.filter(test => (test.kind ?? 'required') === kind && !test.browser_only).map(test => test.id)
    const failed = ids.filter(id => getFailureReason(tests, results, id))
    console.log(`${kind}: ${ids.length - failed.length}/${ids.length} passed`)
    for (const id of failed) {
      if (!expectedFailures.delete(id)) problems.push(`${id} (${kind}): ${getFailureReason(tests, results, id)}`)
    }
  }
  return [...problems, ...[...expectedFailures].map(id => `${id}: listed, but no required or optimal test of that name fails`)]
}

setTimeout(() => exitWithError('the suite did not finish in three minutes'), 180_000)
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => exitWithError(`stopped by ${signal}`))

// The same tests as the package's own command runs.
const suites = [...(await importFromSuite('tests/index.mjs')).default, (await importFromSuite('tests/surrogate-control.mjs')).default]
const tests = suites.flatMap(suite => suite.tests)
if (onlyId) {
  const test = tests.find(candidate => candidate.id === onlyId) ?? exitWithError(`there is no test named ${onlyId}`)
  const result = (await runSuites([{ tests: [{ ...test, dump: true }] }]))[onlyId]
  if (result !== true) exitWithError(result?.join(': ') ?? `${onlyId} is for browsers only`)
} else {
  const problems = compareResults(tests, await runSuites(suites))
  if (problems.length > 0) exitWithError(`the failures differ from expected_failures.json:\n${problems.join('\n')}`)
}
process.exit(0)
