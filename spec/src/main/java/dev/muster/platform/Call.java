package dev.muster.platform;

import dev.muster.Internal;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Marks a platform method that stands for a native call. Faults and traces go by this. */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@Internal
public @interface Call {
  /** The native function's name, without a version suffix. */
  String value();

  /** The driver errors that a correct call can meet. Errors of misuse are not listed. */
  CudaError[] cuda() default {};

  /** The NVML errors that a correct call can meet. */
  NvmlError[] nvml() default {};

  /** The system errors that a correct call can meet. */
  Errno[] os() default {};

  /** The errors of a network plugin that a correct call can meet. */
  NetError[] net() default {};
}
