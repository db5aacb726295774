package dev.muster.conformance.protocol;

import dev.muster.platform.Kernels;
import dev.muster.platform.Platform;
import dev.muster.platform.Step;
import dev.muster.platform.StepList;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.UnaryOperator;

/** Passes every step list that a platform launches through a function. */
final class StepFilter {
  private StepFilter() {}

  static Platform on(Platform platform, UnaryOperator<List<Step>> change) {
    return forwarding(Platform.class, platform, change);
  }

  private static <T> T forwarding(Class<T> type, T target, UnaryOperator<List<Step>> change) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (_, method, arguments) -> {
              if (method.getName().equals("launchSteps") && arguments[1] instanceof StepList list) {
                arguments[1] =
                    new StepList(
                        change.apply(list.steps()),
                        list.blocks(),
                        list.scratch(),
                        list.status(),
                        list.done(),
                        list.wary());
              }
              try {
                Object result = method.invoke(target, arguments);
                return result instanceof Kernels kernels
                    ? forwarding(Kernels.class, kernels, change)
                    : result;
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            }));
  }
}
