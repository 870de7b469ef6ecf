// One broker with Kafka's default settings for transactions, and a policy for topics like that of Confluent Cloud.
import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { brokerJars, launchFromJars, singleNode, whenRegistered } from './broker.ts'
import { runProgram } from './java.ts'
import { freePorts, LOOPBACK, type Server } from './server.ts'

const POLICY = `
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;

public class Policy implements org.apache.kafka.server.policy.CreateTopicPolicy {
  public void validate(RequestMetadata request) {
    if (request.topic().startsWith("__")) return;
    Map<String, String> settings = request.configs();
    if (Long.parseLong(settings.getOrDefault("segment.bytes", "104857600")) < 52428800)
      throw new PolicyViolationException("Config property 'segment.bytes' is lower than the minimum allowed value of 52428800.");
    if (settings.containsKey("unclean.leader.election.enable"))
      throw new PolicyViolationException("Altering topic configuration 'unclean.leader.election.enable' is not allowed.");
    if (settings.containsKey("min.cleanable.dirty.ratio"))
      throw new PolicyViolationException("Some setting is not editable.");
    if (request.topic().startsWith("brief") && "-1".equals(settings.get("retention.ms")))
      throw new PolicyViolationException("Records may be kept for 90 days at most.");
  }
  public void configure(Map<String, ?> settings) {}
  public void close() {}
}`

export async function startStrictBroker(): Promise<Server> {
  const classes = await mkdtemp(join(tmpdir(), 'wheeltapper-policy-'))
  await writeFile(join(classes, 'Policy.java'), POLICY)
  await runProgram('javac', ['-proc:none', '-cp', join(await brokerJars(), '*'), 'Policy.java'], { cwd: classes })
  const [port, controllerPort] = await freePorts(0, 0)
  const settings = Object.entries(singleNode(LOOPBACK, port, controllerPort)).filter(
    ([name]) => !name.startsWith('transaction.state'),
  )
  const launched = await launchFromJars(
    { ...Object.fromEntries(settings), 'create.topic.policy.class.name': 'Policy' },
    [],
    undefined,
    [classes],
  )
  const server = await whenRegistered(launched, `${LOOPBACK}:${port}`)
  return {
    address: server.address,
    stop: () => Promise.all([server.stop(), rm(classes, { recursive: true, force: true })]),
  }
}
