/** What a rule needs to run a job on any backend: the job, the code of its ranks, and a lab. */
@NullMarked
package dev.muster.conformance.lab;

import org.jspecify.annotations.NullMarked;
