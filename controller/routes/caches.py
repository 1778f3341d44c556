"""The caches that Routes need, and which host each change in them concerns.

They are the component's own and cover the whole cluster, whatever the shard: a host is claimed across
namespaces, and a missing CRD here must not hold up rollouts.
"""

from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial

from apis import names
from apis import route as api
from apis.loose import Json, mapping, mappings, text
from apis.meta import Object, View
from apis.route import Route
from controller.kube import resources
from controller.kube.informer import Informers
from controller.kube.resources import Resource
from controller.kube.store import Key, key_of
from controller.routes import made, targets
from controller.routes.backends import KnownService, ServicePort, ServicePorts
from controller.routes.made import Made
from controller.routes.targets import GATEWAY_API, GatewayTarget

GATEWAYS = Resource(GATEWAY_API, "v1", "gateways", "Gateway")
CLASSES = Resource(GATEWAY_API, "v1", "gatewayclasses", "GatewayClass")
INGRESSES = Resource("networking.k8s.io", "v1", "ingresses", "Ingress")
GATEWAY_RESOURCES = (
    GATEWAYS,
    CLASSES,
    Resource(GATEWAY_API, "v1", "httproutes", "HTTPRoute"),
    Resource(GATEWAY_API, "v1", "tlsroutes", "TLSRoute"),
    Resource(GATEWAY_API, "v1", "backendtlspolicies", "BackendTLSPolicy"),
    Resource(GATEWAY_API, "v1", "listenersets", "ListenerSet"),
    Resource(GATEWAY_API, "v1beta1", "referencegrants", "ReferenceGrant"),
)
_SLICES = Resource("discovery.k8s.io", "v1", "endpointslices", "EndpointSlice")
_SERVICE_NAME = "kubernetes.io/service-name"


class _Service(Object, frozen=True):
    spec: ServicePorts = ServicePorts()


class _Readiness(View, frozen=True):
    ready: bool | None = None


class _Endpoint(View, frozen=True):
    conditions: _Readiness = _Readiness()


class _Slice(Object, frozen=True):
    ports: tuple[ServicePort, ...] | None = None
    endpoints: tuple[_Endpoint, ...] | None = None

    @property
    def is_ready(self) -> bool:
        return any(endpoint.conditions.ready is not False for endpoint in self.endpoints or ())


class RouteCaches:
    def __init__(
        self,
        informers: Informers,
        served: Set[Resource],
        domain: str,
        gateway: Key | None,
        enqueue: Callable[[Key], None],
    ) -> None:
        """`served` is the cluster's part of Gateway API. `enqueue` takes a namespace and a host."""
        self._enqueue = enqueue
        self._gateway = gateway
        self._host_of = partial(api.host_of, domain=domain)
        self.routes = informers.add(resources.ROUTES, Route)
        self.routes_by_host = self.routes.index(lambda route: [self._host_of(route)])
        self._routes_by_service = self.routes.index(_services_of_route)
        self._services = informers.add(resources.SERVICES, _Service, label="route-backends")
        slices = informers.add(_SLICES, _Slice, selector=_SERVICE_NAME)
        self._slices_by_service = slices.index(lambda each: [_service_of_slice(each)])
        # Those of the other target too, which are then removed.
        kinds = [INGRESSES, resources.SECRETS, resources.CONFIG_MAPS, resources.SERVICES]
        kinds += served - {GATEWAYS, CLASSES}
        self.made = {
            each.kind: informers.add(each, Made, selector=names.MADE_FROM_ROUTE, label=f"route-{each.plural}")
            for each in kinds
        }
        self._made_by_host = {
            kind: cache.index(lambda o: [made.host_of(o)]) for kind, cache in self.made.items()
        }
        has_gateways = gateway and {GATEWAYS, CLASSES} <= served
        self.gateways = informers.add(GATEWAYS, Made) if has_gateways else None
        self._classes = informers.add(CLASSES, Made) if has_gateways else None
        self._namespaces = informers.add(resources.NAMESPACES, Object, label="route-namespaces")
        self._routes_by_namespace = self.routes.index(lambda route: [route.metadata.namespace])
        self.target = self._read_target()

        self.routes.listen(self._route_changed)
        self._services.listen(self._service_changed)
        self._namespaces.listen(self._namespace_changed)
        slices.listen(self._slice_changed)
        for cache in self.made.values():
            cache.listen(self._made_changed)
        for source in (self.gateways, self._classes):
            if source is not None:
                source.listen(self._gateway_changed)

    def made_for(self, host: str) -> Iterator[tuple[str, Made]]:
        """With their kinds."""
        for kind, index in self._made_by_host.items():
            yield from ((kind, obj) for obj in index.get(host))

    def listener_status(self, host: str) -> Json:
        name, listeners = targets.listener_name(host), mappings(self._live_gateway().status.get("listeners"))
        return next((each for each in listeners if each.get("name") == name), {})

    def services_of(self, routes: Iterable[Route]) -> dict[str, dict[str, KnownService]]:
        found: dict[str, dict[str, KnownService]] = {}
        for namespace, name in {key for route in routes for key in _services_of_route(route)}:
            if service := self._services.get(namespace, name):
                slices = self._slices_by_service.get((namespace, name))
                pod_ports: dict[str, set[int]] = {}
                for port in (port for each in slices for port in each.ports or ()):
                    pod_ports.setdefault(port.name, set()).add(port.port)
                is_ready = any(each.is_ready for each in slices)
                found.setdefault(namespace, {})[name] = KnownService(service.spec, pod_ports, is_ready)
        return found

    def _live_gateway(self) -> Made:
        """An empty one if there is none."""
        return (self.gateways.get(*self._gateway) if self.gateways and self._gateway else None) or Made()

    def _read_target(self) -> GatewayTarget | None:
        if not self._gateway:
            return None
        spec = self._live_gateway().spec
        its_class = self._classes.get("", text(spec.get("gatewayClassName"))) if self._classes else None
        features = mappings(its_class.status.get("supportedFeatures")) if its_class else []
        allowed = mapping(mapping(spec.get("allowedListeners")).get("namespaces")).get("from")
        return GatewayTarget(
            *self._gateway,
            listeners=tuple(mappings(spec.get("listeners"))),
            takes_listener_sets=allowed == "All" and "ListenerSet" in self.made,
            kinds=frozenset(self.made),
            features=frozenset(text(feature.get("name")) for feature in features),
            namespace_labels=self._labels_of,
        )

    def _wake(self, routes: Iterable[Route | None]) -> None:
        for route in filter(None, routes):
            self._enqueue((route.metadata.namespace, self._host_of(route)))

    def _route_changed(self, old: Route | None, new: Route | None) -> None:
        self._wake((old, new))

    def _service_changed(self, old: _Service | None, new: _Service | None) -> None:
        if (service := new or old) and not (old and new and old.spec == new.spec):
            self._wake(self._routes_by_service.get(key_of(service)))

    def _slice_changed(self, old: _Slice | None, new: _Slice | None) -> None:
        """Pods come and go all the time, and that changes no Route."""
        if (each := new or old) and not (
            old and new and (old.ports, old.is_ready) == (new.ports, new.is_ready)
        ):
            self._wake(self._routes_by_service.get(_service_of_slice(each)))

    def _made_changed(self, old: Made | None, new: Made | None) -> None:
        for obj in filter(None, (old, new) if made.gist(old) != made.gist(new) else ()):
            self._enqueue((obj.metadata.namespace, made.host_of(obj)))

    def _namespace_changed(self, old: Object | None, new: Object | None) -> None:
        if new and self.target and not (old and old.metadata.labels == new.metadata.labels):
            self._wake(self._routes_by_namespace.get(new.metadata.name))

    def _labels_of(self, namespace: str) -> Json:
        return (self._namespaces.get("", namespace) or Object()).metadata.labels

    def _gateway_changed(self, *_: Made | None) -> None:
        old, new = self.target, self._read_target()
        self.target = new
        if not (old and new):
            return
        if _settings(old) != _settings(new):
            self._wake(self.routes)
        for listener in filter(targets.is_ours, (*old.listeners, *new.listeners)):
            if (listener in old.listeners) != (listener in new.listeners):
                self._enqueue(("", listener["hostname"]))


def _settings(target: GatewayTarget) -> tuple[object, ...]:
    """What concerns every host."""
    is_full = len(target.listeners) >= targets.MAX_LISTENERS
    return target.given_listeners, target.takes_listener_sets, target.features, is_full


def _services_of_route(route: Route) -> list[Key]:
    return [(route.metadata.namespace, backend.name) for backend in route.spec.backends]


def _service_of_slice(each: _Slice) -> Key:
    return each.metadata.namespace, each.metadata.labels.get(_SERVICE_NAME, "")
