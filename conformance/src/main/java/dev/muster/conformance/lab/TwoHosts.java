package dev.muster.conformance.lab;

import java.util.List;
import java.util.Optional;

/** A lab in which every generated job has four processes, two on each of two hosts. */
public record TwoHosts(Lab beneath) implements Lab {
  @Override
  public Equipment equipment() {
    return beneath.equipment();
  }

  @Override
  public Optional<String> lacks(Need need) {
    return beneath
        .lacks(Need.HOSTS)
        .or(
            () ->
                need == Need.ONE_HOST || need == Need.CONTAINERS
                    ? Optional.of("speaks of ranks on one host")
                    : beneath.lacks(need));
  }

  @Override
  public List<Site> sites() {
    return beneath.sites();
  }

  @Override
  public int maxRanks() {
    return beneath.maxRanks();
  }

  @Override
  public boolean isSimulated() {
    return beneath.isSimulated();
  }

  @Override
  public <T> JobResult<T> play(Job job, Question<T> question) {
    return beneath.play(job.with(Job.Trait.ACROSS_HOSTS), question);
  }

  @Override
  public void close() {
    beneath.close();
  }
}
