package app

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/swapsched/swapsched/internal/cli/cluster"
)

// newNameCompletion returns a function that completes the object names of resource: "pods", or a cluster-scoped
// core/v1 resource. It discards error messages, since the completion protocol cannot display them.
func (o *globalOptions) newNameCompletion(resource string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		c, err := o.newCluster()
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		namespace := ""
		if resource == "pods" {
			namespace = o.getNamespace()
		}
		store, err := c.LoadMetadata(cmd.Context(), resource, namespace, cluster.Query{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		for _, object := range store.List() {
			if strings.HasPrefix(object.Name, prefix) {
				names = append(names, object.Name)
			}
		}
		slices.Sort(names)
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (o *globalOptions) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := o.configFlags.ToRawKubeConfigLoader().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

func registerFlagCompletion(cmd *cobra.Command, flagName string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flagName, complete))
}
