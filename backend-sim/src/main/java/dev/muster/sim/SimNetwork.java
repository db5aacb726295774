package dev.muster.sim;

import dev.muster.platform.Endpoint;
import dev.muster.sim.os.Internet;
import dev.muster.sim.sched.Scheduler;
import dev.muster.sim.verbs.Fabric;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/** Lets code outside the simulated world see and change its network. */
record SimNetwork(Internet internet, Fabric fabric, Scheduler scheduler)
    implements SimulatedNetwork {
  @Override
  public String address(int host) {
    return internet.addresses(host).getFirst();
  }

  @Override
  public String ipv6Address(int host) {
    return internet.addresses(host).getLast();
  }

  @Override
  public void delay(Duration oneWay) {
    if (oneWay.isNegative()) {
      throw new IllegalArgumentException("a delay cannot be " + oneWay);
    }
    scheduler.run(() -> internet.delay(oneWay.toNanos()));
  }

  @Override
  public void resolveFrom(int host, Duration time) {
    scheduler.run(() -> internet.resolveFrom(host, time.toNanos()));
  }

  @Override
  public void partition(Set<Integer> hosts) {
    scheduler.run(() -> internet.partition(hosts));
  }

  @Override
  public void cut(int host, int other) {
    scheduler.run(() -> internet.cut(host, other));
  }

  @Override
  public void repair() {
    scheduler.run(internet::repair);
  }

  @Override
  public int reset(int host, int other) {
    return scheduler.exclusively(() -> internet.reset(host, other));
  }

  @Override
  public long bytesSent(int host) {
    return scheduler.exclusively(() -> internet.traffic(host).bytesSent() + fabric.bytesSent(host));
  }

  @Override
  public long bytesSent(int host, String card) {
    return scheduler.exclusively(() -> fabric.card(host, card).bytesSent());
  }

  @Override
  public void setPortActive(int host, String card, boolean active) {
    scheduler.run(() -> fabric.card(host, card).setActive(active));
  }

  @Override
  public int mostConnections(int host) {
    return scheduler.exclusively(() -> internet.traffic(host).mostConnections());
  }

  @Override
  public List<Endpoint.Inet> listeners(int host) {
    return scheduler.exclusively(() -> internet.listeners(host));
  }
}
