package dev.muster.conformance.lab;

/** What a rule may need and a machine may lack. */
public enum Need {
  /** A CUDA device. */
  GPU,
  /** Two of them. */
  SECOND_GPU,
  /** A working management library. */
  NVML,
  /** A container for each process. */
  CONTAINERS,
  /** Two hosts on a network. */
  HOSTS,
  /** All ranks of a job on one host. */
  ONE_HOST,
  /** At least {@link #FREE_HUGE_PAGES} free huge pages. */
  HUGE_PAGES,
  /** A mounted hugetlbfs. */
  HUGETLBFS,
  /** A machine with another driver, other wiring or broken parts. */
  MADE_TO_ORDER;

  /** Enough for a huge page on each rank of a generated job. */
  public static final int FREE_HUGE_PAGES = 8;
}
