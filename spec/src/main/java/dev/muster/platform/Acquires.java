package dev.muster.platform;

import dev.muster.Internal;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Marks a platform method that, when it succeeds, leaves its caller with something to release. */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
@Internal
public @interface Acquires {
  /** For {@link #argument}: the method's result is the handle, or holds the handles. */
  int RESULT = -1;

  /** What is acquired. */
  Resource value();

  /** The index of the argument by which the resource is released. */
  int argument() default RESULT;
}
