---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: swapevictions.swapsched.io
spec:
  group: swapsched.io
  names:
    categories:
    - swapsched
    kind: SwapEviction
    listKind: SwapEvictionList
    plural: swapevictions
    shortNames:
    - sev
    singular: swapeviction
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pod.name
      name: Pod
      type: string
    - jsonPath: .spec.node
      name: From
      type: string
    - jsonPath: .status.replacement.node
      name: To
      type: string
    - jsonPath: .status.outcome
      name: Outcome
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          SwapEviction records one eviction. It is created before the eviction, and later
          updated with the outcome. Budgets and back-off are derived from these objects alone.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SwapEvictionSpec is the eviction as planned, and the evidence
              for it.
            properties:
              before:
                description: PreEvictionState holds the reported values from when
                  the eviction was planned.
                properties:
                  node:
                    description: NodePagingState is a node's state and paging at one
                      moment.
                    properties:
                      paging:
                        description: Paging is a refault rate and the stall that it
                          causes.
                        properties:
                          refaultsPerSecond:
                            description: RefaultsPerSecond is the rate of pages read
                              back after the kernel reclaimed them.
                            format: int64
                            maximum: 100000000
                            minimum: 0
                            type: integer
                          stallPercent:
                            description: |-
                              StallPercent is the percentage of time that tasks waited for those pages. It is absent
                              where the kernel's pressure stall information is off.
                            format: int32
                            maximum: 100
                            minimum: 0
                            type: integer
                        required:
                        - refaultsPerSecond
                        type: object
                      state:
                        description: State is the agent's classification of a node's
                          memory pressure.
                        enum:
                        - Calm
                        - Pressured
                        - Unknown
                        type: string
                    required:
                    - state
                    type: object
                  pod:
                    description: Pod is the Thrashing pod, also if a neighbor is evicted.
                    properties:
                      capMiB:
                        description: CapMiB is the swap that the kernel allows its
                          containers, if that is known.
                        format: int64
                        maximum: 1073741824
                        minimum: 0
                        type: integer
                      limit:
                        description: 'Limit is the memory limit that a LimitBound
                          pod has reached: a container''s ID, or "pod".'
                        maxLength: 255
                        type: string
                      refaultsPerSecond:
                        description: RefaultsPerSecond is the rate of pages read back
                          after the kernel reclaimed them.
                        format: int64
                        maximum: 100000000
                        minimum: 0
                        type: integer
                      residentMiB:
                        description: ResidentMiB is the pod's anonymous and shared
                          memory in RAM.
                        format: int64
                        maximum: 1073741824
                        minimum: 0
                        type: integer
                      rule:
                        description: Rule is the rule that gave a persistent verdict,
                          or that keeps the pod at Refaulting.
                        maxLength: 64
                        type: string
                      stallPercent:
                        description: |-
                          StallPercent is the percentage of time that tasks waited for those pages. It is absent
                          where the kernel's pressure stall information is off.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      swappedMiB:
                        description: SwappedMiB is the part that is in swap only.
                        format: int64
                        maximum: 1073741824
                        minimum: 0
                        type: integer
                      uid:
                        description: |-
                          UID is a type that holds unique ID values, including UUIDs.  Because we
                          don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                          intent and helps make sure that UIDs and names do not get conflated.
                        maxLength: 36
                        type: string
                      verdict:
                        description: Verdict is the agent's classification of a pod
                          that refaults.
                        enum:
                        - Refaulting
                        - Thrashing
                        - LimitBound
                        type: string
                    required:
                    - refaultsPerSecond
                    - residentMiB
                    - swappedMiB
                    - uid
                    - verdict
                    type: object
                  shortage:
                    description: Shortage is the RAM that a Pressured node lacks,
                      and the pods that cause it.
                    properties:
                      causes:
                        description: Causes lists the pods whose working set exceeds
                          their request by the most. It is empty if the node reports
                          no usage.
                        items:
                          description: Cause is a pod whose working set exceeds its
                            memory request.
                          properties:
                            name:
                              maxLength: 253
                              type: string
                            namespace:
                              maxLength: 63
                              type: string
                            requestMiB:
                              description: Mebibytes is an amount of memory of up
                                to 1 PiB.
                              format: int64
                              maximum: 1073741824
                              minimum: 0
                              type: integer
                            uid:
                              description: |-
                                UID is a type that holds unique ID values, including UUIDs.  Because we
                                don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                                intent and helps make sure that UIDs and names do not get conflated.
                              maxLength: 36
                              type: string
                            workingSetMiB:
                              description: Mebibytes is an amount of memory of up
                                to 1 PiB.
                              format: int64
                              maximum: 1073741824
                              minimum: 0
                              type: integer
                          required:
                          - name
                          - namespace
                          - requestMiB
                          - uid
                          - workingSetMiB
                          type: object
                        maxItems: 3
                        type: array
                        x-kubernetes-list-type: atomic
                      deficitMiB:
                        description: DeficitMiB is the active memory that does not
                          fit in RAM.
                        format: int64
                        maximum: 1073741824
                        minimum: 0
                        type: integer
                    required:
                    - deficitMiB
                    type: object
                required:
                - node
                - pod
                type: object
              beneficiaries:
                description: Beneficiaries holds the UIDs of the pods that were Thrashing
                  on Node.
                items:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  maxLength: 36
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              controller:
                description: Controller creates the replacement.
                properties:
                  kind:
                    maxLength: 63
                    type: string
                  name:
                    maxLength: 253
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    maxLength: 36
                    type: string
                required:
                - kind
                - name
                - uid
                type: object
              destination:
                description: Destination is a node where the replacement fitted. The
                  scheduler may select another node.
                maxLength: 253
                type: string
              node:
                description: Node is where the pod thrashed.
                maxLength: 253
                type: string
              owner:
                description: |-
                  Owner is the object that budgets and back-off apply to: the controller's own
                  controller, such as a Deployment, or else the controller.
                properties:
                  kind:
                    maxLength: 63
                    type: string
                  name:
                    maxLength: 253
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    maxLength: 36
                    type: string
                required:
                - kind
                - name
                - uid
                type: object
              pod:
                description: Pod is the evicted pod.
                properties:
                  kind:
                    maxLength: 63
                    type: string
                  name:
                    maxLength: 253
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    maxLength: 36
                    type: string
                required:
                - kind
                - name
                - uid
                type: object
              trigger:
                description: Trigger is set if Pod is a neighbor, which is evicted
                  to relieve another pod.
                properties:
                  namespace:
                    description: Namespace is the namespace of Pod and Owner.
                    maxLength: 63
                    type: string
                  owner:
                    description: Owner is the object that back-off applies to, besides
                      the neighbor's owner. It is Pod if that has no controller.
                    properties:
                      kind:
                        maxLength: 63
                        type: string
                      name:
                        maxLength: 253
                        type: string
                      uid:
                        description: |-
                          UID is a type that holds unique ID values, including UUIDs.  Because we
                          don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                          intent and helps make sure that UIDs and names do not get conflated.
                        maxLength: 36
                        type: string
                    required:
                    - kind
                    - name
                    - uid
                    type: object
                  pod:
                    description: Reference names an object in the SwapEviction's namespace.
                    properties:
                      kind:
                        maxLength: 63
                        type: string
                      name:
                        maxLength: 253
                        type: string
                      uid:
                        description: |-
                          UID is a type that holds unique ID values, including UUIDs.  Because we
                          don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                          intent and helps make sure that UIDs and names do not get conflated.
                        maxLength: 36
                        type: string
                    required:
                    - kind
                    - name
                    - uid
                    type: object
                required:
                - namespace
                - owner
                - pod
                type: object
              usage:
                description: Usage is the memory of Pod, which its replacement needs.
                  An older scheduler does not set it.
                properties:
                  basis:
                    description: Basis is Footprint, Cold or Refaults.
                    maxLength: 64
                    type: string
                  footprintMiB:
                    description: FootprintMiB is the anonymous and shared memory,
                      in RAM or in swap.
                    format: int64
                    maximum: 1073741824
                    minimum: 0
                    type: integer
                  workingSetMiB:
                    description: WorkingSetMiB is the part of FootprintMiB that must
                      be in RAM for the pod not to refault.
                    format: int64
                    maximum: 1073741824
                    minimum: 0
                    type: integer
                required:
                - footprintMiB
                - workingSetMiB
                type: object
            required:
            - before
            - controller
            - destination
            - node
            - owner
            - pod
            type: object
          status:
            description: SwapEvictionStatus is the progress and the result of the
              eviction. Times are by the API server's clock.
            properties:
              acceptedTime:
                description: |-
                  AcceptedTime is when the Eviction API accepted the request. An admission
                  webhook can defer the pod's deletion beyond it.
                format: date-time
                maxLength: 20
                pattern: ^[0-9-]{10}T[0-9:]{8}Z$
                type: string
              after:
                description: PostEvictionState holds the reported values from when
                  the outcome was set.
                properties:
                  destination:
                    description: Destination is the node to which the replacement
                      was bound.
                    properties:
                      paging:
                        description: Paging is a refault rate and the stall that it
                          causes.
                        properties:
                          refaultsPerSecond:
                            description: RefaultsPerSecond is the rate of pages read
                              back after the kernel reclaimed them.
                            format: int64
                            maximum: 100000000
                            minimum: 0
                            type: integer
                          stallPercent:
                            description: |-
                              StallPercent is the percentage of time that tasks waited for those pages. It is absent
                              where the kernel's pressure stall information is off.
                            format: int32
                            maximum: 100
                            minimum: 0
                            type: integer
                        required:
                        - refaultsPerSecond
                        type: object
                      state:
                        description: State is the agent's classification of a node's
                          memory pressure.
                        enum:
                        - Calm
                        - Pressured
                        - Unknown
                        type: string
                    required:
                    - state
                    type: object
                  node:
                    description: Node is the node from which the pod was evicted.
                    properties:
                      paging:
                        description: Paging is a refault rate and the stall that it
                          causes.
                        properties:
                          refaultsPerSecond:
                            description: RefaultsPerSecond is the rate of pages read
                              back after the kernel reclaimed them.
                            format: int64
                            maximum: 100000000
                            minimum: 0
                            type: integer
                          stallPercent:
                            description: |-
                              StallPercent is the percentage of time that tasks waited for those pages. It is absent
                              where the kernel's pressure stall information is off.
                            format: int32
                            maximum: 100
                            minimum: 0
                            type: integer
                        required:
                        - refaultsPerSecond
                        type: object
                      state:
                        description: State is the agent's classification of a node's
                          memory pressure.
                        enum:
                        - Calm
                        - Pressured
                        - Unknown
                        type: string
                    required:
                    - state
                    type: object
                  pod:
                    description: |-
                      Pod is the replacement's entry. It is absent if the pod is below the
                      agent's thresholds.
                    properties:
                      capMiB:
                        description: CapMiB is the swap that the kernel allows its
                          containers, if that is known.
                        format: int64
                        maximum: 1073741824
                        minimum: 0
                        type: integer
                      limit:
                        description: 'Limit is the memory limit that a LimitBound
                          pod has reached: a container''s ID, or "pod".'
                        maxLength: 255
                        type: string
                      refaultsPerSecond:
                        description: RefaultsPerSecond is the rate of pages read back
                          after the kernel reclaimed them.
                        format: int64
                        maximum: 100000000
                        minimum: 0
                        type: integer
                      residentMiB:
                        description: ResidentMiB is the pod's anonymous and shared
                          memory in RAM.
                        format: int64
                        maximum: 1073741824
                        minimum: 0
                        type: integer
                      rule:
                        description: Rule is the rule that gave a persistent verdict,
                          or that keeps the pod at Refaulting.
                        maxLength: 64
                        type: string
                      stallPercent:
                        description: |-
                          StallPercent is the percentage of time that tasks waited for those pages. It is absent
                          where the kernel's pressure stall information is off.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                      swappedMiB:
                        description: SwappedMiB is the part that is in swap only.
                        format: int64
                        maximum: 1073741824
                        minimum: 0
                        type: integer
                      uid:
                        description: |-
                          UID is a type that holds unique ID values, including UUIDs.  Because we
                          don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                          intent and helps make sure that UIDs and names do not get conflated.
                        maxLength: 36
                        type: string
                      verdict:
                        description: Verdict is the agent's classification of a pod
                          that refaults.
                        enum:
                        - Refaulting
                        - Thrashing
                        - LimitBound
                        type: string
                    required:
                    - refaultsPerSecond
                    - residentMiB
                    - swappedMiB
                    - uid
                    - verdict
                    type: object
                required:
                - node
                type: object
              endTime:
                description: EndTime is when the outcome was set.
                format: date-time
                maxLength: 20
                pattern: ^[0-9-]{10}T[0-9:]{8}Z$
                type: string
              goneTime:
                description: GoneTime is when the evicted pod was first seen to be
                  gone.
                format: date-time
                maxLength: 20
                pattern: ^[0-9-]{10}T[0-9:]{8}Z$
                type: string
              message:
                maxLength: 512
                type: string
              outcome:
                description: Outcome is empty while the eviction is in flight.
                enum:
                - Relieved
                - PartiallyRelieved
                - NotRelieved
                - LandedOnPressuredNode
                - ReplacementPending
                - Inconclusive
                - Failed
                type: string
              replacement:
                description: Replacement is the pod that the controller created for
                  the evicted one.
                properties:
                  node:
                    maxLength: 253
                    type: string
                  pod:
                    description: Reference names an object in the SwapEviction's namespace.
                    properties:
                      kind:
                        maxLength: 63
                        type: string
                      name:
                        maxLength: 253
                        type: string
                      uid:
                        description: |-
                          UID is a type that holds unique ID values, including UUIDs.  Because we
                          don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                          intent and helps make sure that UIDs and names do not get conflated.
                        maxLength: 36
                        type: string
                    required:
                    - kind
                    - name
                    - uid
                    type: object
                  readyTime:
                    description: ReadyTime is when it was first seen Ready.
                    format: date-time
                    maxLength: 20
                    pattern: ^[0-9-]{10}T[0-9:]{8}Z$
                    type: string
                required:
                - node
                - pod
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
