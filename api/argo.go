package api

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Labels and annotations that Argo puts on workflows and pods.
const (
	ArgoLabelWorkflow        = "workflows.argoproj.io/workflow"
	ArgoLabelCompleted       = "workflows.argoproj.io/completed"
	ArgoLabelPhase           = "workflows.argoproj.io/phase"
	ArgoLabelInstanceID      = "workflows.argoproj.io/controller-instanceid"
	ArgoLabelComponent       = "workflows.argoproj.io/component"
	ArgoLabelArchiving       = "workflows.argoproj.io/workflow-archiving-status"
	ArgoLabelOutputsReported = "workflows.argoproj.io/report-outputs-completed"
	ArgoAnnotationNodeID     = "workflows.argoproj.io/node-id"
	ArgoAnnotationNodeName   = "workflows.argoproj.io/node-name"
)

// Workflow is the part of Argo's Workflow that limits depend on. It also reads
// a WorkflowTemplate or a ClusterWorkflowTemplate. It drops every other field,
// so it must never be written back: changes go out as patches.
type Workflow struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              WorkflowSpec   `json:"spec"`
	Status            WorkflowStatus `json:"status"`
}

// CronWorkflow is the slim view of Argo's CronWorkflow.
type CronWorkflow struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              CronWorkflowSpec `json:"spec"`
}

// CronWorkflowSpec says when which workflow runs.
type CronWorkflowSpec struct {
	// Schedule exists up to Argo 3.7, Schedules from 3.6.
	Schedule          string       `json:"schedule,omitempty"`
	Schedules         []string     `json:"schedules,omitempty"`
	Timezone          string       `json:"timezone,omitempty"`
	ConcurrencyPolicy string       `json:"concurrencyPolicy,omitempty"`
	Suspend           bool         `json:"suspend,omitempty"`
	WorkflowSpec      WorkflowSpec `json:"workflowSpec"`
	WorkflowMetadata  *Metadata    `json:"workflowMetadata,omitempty"`
}

// WorkflowSpec is the slim view of a workflow's spec.
type WorkflowSpec struct {
	Entrypoint            string               `json:"entrypoint,omitempty"`
	Arguments             Parameters           `json:"arguments"`
	Templates             []Template           `json:"templates,omitempty"`
	TemplateDefaults      *Template            `json:"templateDefaults,omitempty"`
	WorkflowTemplateRef   *WorkflowTemplateRef `json:"workflowTemplateRef,omitempty"`
	WorkflowMetadata      *Metadata            `json:"workflowMetadata,omitempty"`
	PodMetadata           *Metadata            `json:"podMetadata,omitempty"`
	OnExit                string               `json:"onExit,omitempty"`
	Hooks                 map[string]Hook      `json:"hooks,omitempty"`
	Suspend               *bool                `json:"suspend,omitempty"`
	ActiveDeadlineSeconds Scalar               `json:"activeDeadlineSeconds,omitempty"`
	Parallelism           Scalar               `json:"parallelism,omitempty"`
	RetryStrategy         *RetryStrategy       `json:"retryStrategy,omitempty"`
	Synchronization       *Present             `json:"synchronization,omitempty"`
	PodSpecPatch          string               `json:"podSpecPatch,omitempty"`
}

// Present stands for an object of which only the presence matters.
type Present struct{}

// Metadata is the labels and annotations that a spec or a template hands on.
type Metadata struct {
	Annotations map[string]Scalar `json:"annotations,omitempty"`
	Labels      map[string]Scalar `json:"labels,omitempty"`
}

// Annotation looks one annotation up. It is safe on nil.
func (m *Metadata) Annotation(key string) (string, bool) {
	if m == nil {
		return "", false
	}
	value, ok := m.Annotations[key]
	return string(value), ok
}

// Parameters is the parameters of an arguments or inputs block.
type Parameters struct {
	Parameters []Parameter `json:"parameters,omitempty"`
}

// Parameter is a named value.
type Parameter struct {
	Name      string   `json:"name"`
	Value     *Scalar  `json:"value,omitempty"`
	Default   *Scalar  `json:"default,omitempty"`
	ValueFrom *Present `json:"valueFrom,omitempty"`
}

// WorkflowTemplateRef names a WorkflowTemplate or a ClusterWorkflowTemplate.
type WorkflowTemplateRef struct {
	Name         string `json:"name,omitempty"`
	ClusterScope bool   `json:"clusterScope,omitempty"`
}

// TemplateRef names one template inside a WorkflowTemplate or a ClusterWorkflowTemplate.
type TemplateRef struct {
	Name         string `json:"name,omitempty"`
	Template     string `json:"template,omitempty"`
	ClusterScope bool   `json:"clusterScope,omitempty"`
}

// Template is the slim view of a template.
type Template struct {
	Name     string     `json:"name,omitempty"`
	Metadata *Metadata  `json:"metadata,omitempty"`
	Inputs   Parameters `json:"inputs"`
	Outputs  *Outputs   `json:"outputs,omitempty"`

	Timeout Scalar `json:"timeout,omitempty"`
	// PendingTimeout exists from Argo 4.1.
	PendingTimeout        Scalar         `json:"pendingTimeout,omitempty"`
	ActiveDeadlineSeconds Scalar         `json:"activeDeadlineSeconds,omitempty"`
	PodSpecPatch          string         `json:"podSpecPatch,omitempty"`
	RetryStrategy         *RetryStrategy `json:"retryStrategy,omitempty"`
	Synchronization       *Present       `json:"synchronization,omitempty"`
	Parallelism           Scalar         `json:"parallelism,omitempty"`
	Daemon                *bool          `json:"daemon,omitempty"`

	Container    *Container    `json:"container,omitempty"`
	Script       *Container    `json:"script,omitempty"`
	ContainerSet *ContainerSet `json:"containerSet,omitempty"`
	Resource     *Present      `json:"resource,omitempty"`
	Data         *Present      `json:"data,omitempty"`
	HTTP         *HTTP         `json:"http,omitempty"`
	Plugin       *Present      `json:"plugin,omitempty"`
	Suspend      *Suspend      `json:"suspend,omitempty"`
	DAG          *DAG          `json:"dag,omitempty"`
	Steps        [][]Call      `json:"steps,omitempty"`
}

// OwnDeadline is the template's activeDeadlineSeconds as its author wrote it,
// before any rewrite put a backstop there.
func (t *Template) OwnDeadline() Scalar {
	mark, marked := t.Metadata.Annotation(AnnotationBackstop)
	if ours, replaced, _ := strings.Cut(mark, "/"); marked && ours == string(t.ActiveDeadlineSeconds) {
		return Scalar(replaced)
	}
	return t.ActiveDeadlineSeconds
}

// Outputs is what a template declares that it gives.
type Outputs struct {
	Parameters []Present `json:"parameters,omitempty"`
	Artifacts  []Present `json:"artifacts,omitempty"`
}

// Container is the slim view of a main container.
type Container struct {
	Name           string `json:"name,omitempty"`
	ReadinessProbe *Probe `json:"readinessProbe,omitempty"`
}

// Probe is the slim view of a container's probe.
type Probe struct {
	PeriodSeconds Scalar `json:"periodSeconds,omitempty"`
}

// ContainerSet is a template with several main containers.
type ContainerSet struct {
	Containers []Container `json:"containers"`
}

// HTTP is a template that Argo's agent runs as a request.
type HTTP struct {
	TimeoutSeconds Scalar `json:"timeoutSeconds,omitempty"`
}

// Suspend is a template that waits to be resumed.
type Suspend struct {
	Duration Scalar `json:"duration,omitempty"`
}

// DAG is a template of tasks with dependencies.
type DAG struct {
	Target string `json:"target,omitempty"`
	Tasks  []Call `json:"tasks"`
}

// Call is a step of a steps template or a task of a DAG.
type Call struct {
	Name         string          `json:"name,omitempty"`
	Template     string          `json:"template,omitempty"`
	TemplateRef  *TemplateRef    `json:"templateRef,omitempty"`
	Inline       *Template       `json:"inline,omitempty"`
	Arguments    Parameters      `json:"arguments"`
	Dependencies []string        `json:"dependencies,omitempty"`
	Depends      string          `json:"depends,omitempty"`
	When         Scalar          `json:"when,omitempty"`
	WithItems    json.RawMessage `json:"withItems,omitempty"`
	WithParam    Scalar          `json:"withParam,omitempty"`
	WithSequence *Sequence       `json:"withSequence,omitempty"`
	OnExit       string          `json:"onExit,omitempty"`
	Hooks        map[string]Hook `json:"hooks,omitempty"`
}

// Sequence is a loop over numbers.
type Sequence struct {
	Count  Scalar `json:"count,omitempty"`
	Start  Scalar `json:"start,omitempty"`
	End    Scalar `json:"end,omitempty"`
	Format string `json:"format,omitempty"`
}

// Hook is a lifecycle hook or, under the name "exit", an exit handler.
type Hook struct {
	Template    string       `json:"template,omitempty"`
	TemplateRef *TemplateRef `json:"templateRef,omitempty"`
	Arguments   Parameters   `json:"arguments"`
	Expression  Scalar       `json:"expression,omitempty"`
}

// RetryStrategy says how often and when a template is tried again.
type RetryStrategy struct {
	Limit       Scalar   `json:"limit,omitempty"`
	RetryPolicy string   `json:"retryPolicy,omitempty"`
	Expression  Scalar   `json:"expression,omitempty"`
	Backoff     *Backoff `json:"backoff,omitempty"`
}

// Backoff is the wait between attempts.
type Backoff struct {
	Duration    Scalar `json:"duration,omitempty"`
	Factor      Scalar `json:"factor,omitempty"`
	MaxDuration Scalar `json:"maxDuration,omitempty"`
	Cap         Scalar `json:"cap,omitempty"`
}

// WorkflowStatus is the slim view of a workflow's status. Argo's timestamps
// are kept as text: they tell one run from another, and never measure time.
type WorkflowStatus struct {
	Phase                    Phase                `json:"phase,omitempty"`
	Message                  string               `json:"message,omitempty"`
	StartedAt                string               `json:"startedAt,omitempty"`
	FinishedAt               string               `json:"finishedAt,omitempty"`
	Nodes                    map[string]*Node     `json:"nodes,omitempty"`
	CompressedNodes          string               `json:"compressedNodes,omitempty"`
	OffloadNodeStatusVersion string               `json:"offloadNodeStatusVersion,omitempty"`
	StoredTemplates          map[string]*Template `json:"storedTemplates,omitempty"`
	StoredSpec               *WorkflowSpec        `json:"storedWorkflowTemplateSpec,omitempty"`
}

// Phase is the phase of a workflow or a node.
type Phase string

// The phases.
const (
	PhasePending   Phase = "Pending"
	PhaseRunning   Phase = "Running"
	PhaseSucceeded Phase = "Succeeded"
	PhaseFailed    Phase = "Failed"
	PhaseError     Phase = "Error"
	PhaseSkipped   Phase = "Skipped"
	PhaseOmitted   Phase = "Omitted"
)

// Ended reports whether the phase is a final one.
func (p Phase) Ended() bool { return p != "" && p != PhasePending && p != PhaseRunning }

// NodeType is the kind of a node in a workflow's status.
type NodeType string

// The node types.
const (
	NodePod       NodeType = "Pod"
	NodeContainer NodeType = "Container"
	NodeSteps     NodeType = "Steps"
	NodeStepGroup NodeType = "StepGroup"
	NodeDAG       NodeType = "DAG"
	NodeTaskGroup NodeType = "TaskGroup"
	NodeRetry     NodeType = "Retry"
	NodeSkipped   NodeType = "Skipped"
	NodeSuspend   NodeType = "Suspend"
	NodeHTTP      NodeType = "HTTP"
	NodePlugin    NodeType = "Plugin"
)

// Node is the slim view of one entry of status.nodes.
type Node struct {
	ID                    string       `json:"id"`
	Name                  string       `json:"name"`
	DisplayName           string       `json:"displayName,omitempty"`
	Type                  NodeType     `json:"type"`
	Phase                 Phase        `json:"phase,omitempty"`
	Message               string       `json:"message,omitempty"`
	TemplateName          string       `json:"templateName,omitempty"`
	TemplateRef           *TemplateRef `json:"templateRef,omitempty"`
	TemplateScope         string       `json:"templateScope,omitempty"`
	BoundaryID            string       `json:"boundaryID,omitempty"`
	Children              []string     `json:"children,omitempty"`
	StartedAt             string       `json:"startedAt,omitempty"`
	FinishedAt            string       `json:"finishedAt,omitempty"`
	Inputs                *Parameters  `json:"inputs,omitempty"`
	NodeFlag              *NodeFlag    `json:"nodeFlag,omitempty"`
	SynchronizationStatus *LockStatus  `json:"synchronizationStatus,omitempty"`
}

// NodeFlag marks hooks and retry attempts.
type NodeFlag struct {
	Hooked  bool `json:"hooked,omitempty"`
	Retried bool `json:"retried,omitempty"`
}

// LockStatus names the lock that a node waits for.
type LockStatus struct {
	Waiting string `json:"waiting,omitempty"`
}
