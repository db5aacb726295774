/** The interceptor that puts faults, a ledger and a trace on any platform. */
@NullMarked
package dev.muster.harness.probe;

import org.jspecify.annotations.NullMarked;
